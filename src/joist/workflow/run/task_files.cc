#include "joist/workflow/run/task_files.h"

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"
#include "joist/workflow/run/placeholders.h"

namespace joist::workflow {
namespace {

using storage::JoinPath;

// No port's name starts with a dot.
constexpr const char* kExecutorOutput = ".executor_output.json";
constexpr std::uint64_t kMostValueBytes = 16 * kMiB;

std::optional<std::string> ReadSmallFile(const std::string& path) {
  const std::optional<storage::FileInfo> info = storage::LocalFiles().Stat(path);
  if (!info) return std::nullopt;
  if (info->is_folder || info->is_special || info->size > kMostValueBytes) {
    throw Error(Formatted("{} must be a file of at most {}", path, FormatBytes(kMostValueBytes)),
                {.help = "declare a larger output as an artifact, such as a Dataset"});
  }
  return storage::ReadFile(path);
}

Json ReadParameter(const std::string& name, const Port& port, const std::string& folder,
                   const Json& reported) {
  Json value = At(reported, "parameterValues", name);
  // kfp 1 wraps the value in its type.
  if (const Json& old = At(reported, "parameters", name); value.is_null() && !old.empty())
    value = old.front();
  if (value.is_null()) {
    const std::optional<std::string> text = ReadSmallFile(JoinPath(folder, name));
    if (!text) throw Error(Formatted("the command did not write its output \"{}\"", name));
    value = *text;
  }
  const std::optional<Json> typed =
      value.is_string() ? ParseValue(Text(value), port.type) : Convert(value, port.type);
  if (!typed) {
    throw Error(
        Formatted("output \"{}\" must be {}, not {:.200}", name, port.Describe(), JsonText(value)),
        {.help = "a String is written as UTF-8 text, and any other type as JSON"});
  }
  return *typed;
}

Artifact Planned(const std::string& name, const Port& port, const std::string& folder) {
  return {.name = name, .type = port.schema, .uri = JoinPath(folder, name)};
}

std::vector<Artifact> ReadArtifacts(const Artifact& planned, const Json& reported) {
  std::vector<Artifact> artifacts;
  for (const Json& given : At(reported, "artifacts", planned.name, "artifacts")) {
    Artifact& artifact = artifacts.emplace_back(planned);
    for (const char* key : {"uri", "custom_path", "customPath"}) {
      if (const std::string uri = Text(At(given, key)); !uri.empty())
        artifact.uri = storage::AbsolutePath(uri);
    }
    if (At(given, "metadata").is_object()) artifact.metadata = given["metadata"];
  }
  if (artifacts.empty()) artifacts.push_back(planned);
  return artifacts;
}

}  // namespace

Json OutputPlaces(const Ports& outputs, const std::string& folder) {
  Json places = {{"outputFile", JoinPath(folder, kExecutorOutput)}};
  for (const auto& [name, port] : outputs) {
    if (port.is_artifact()) {
      places["artifacts"][name]["artifacts"].push_back(
          RuntimeArtifact(Planned(name, port, folder)));
    } else {
      places["parameters"][name]["outputFile"] = JoinPath(folder, name);
    }
  }
  return places;
}

Values ReadOutputs(const Ports& outputs, const std::string& folder, Checksums& checksums) {
  const std::string report = JoinPath(folder, kExecutorOutput);
  const std::optional<Json> reported = ParseJson(ReadSmallFile(report).value_or("{}"));
  if (!reported) throw Error(report + " is not JSON", {.help = "JSON has no NaN or Infinity"});
  Values values;
  for (const auto& [name, port] : outputs) {
    Value value;
    if (port.is_artifact()) {
      value.artifacts = ReadArtifacts(Planned(name, port, folder), *reported);
      for (Artifact& artifact : value.artifacts)
        artifact.checksum = checksums.OfArtifact(artifact.uri);
    } else {
      value.parameter = ReadParameter(name, port, folder, *reported);
    }
    values[name] = Share(std::move(value));
  }
  return values;
}

}  // namespace joist::workflow
