#include "joist/workflow/run/placeholders.h"

#include <absl/strings/str_join.h>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/path.h"
#include "joist/workflow/run/checksums.h"
#include "joist/workflow/spec/condition.h"
#include "joist/workflow/spec/port.h"

namespace joist::workflow {
namespace {

// Calls `replace` with what follows the $ of each placeholder, which stays if it gives nullopt.
template <typename Replace>
std::string Substitute(const std::string& text, const Replace& replace) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = text.find("{{$", start)) != std::string::npos; ++start) {
    const std::size_t end = text.find_first_of("{}", start + 3);
    if (end == std::string::npos || text.compare(end, 2, "}}") != 0) continue;
    if (const auto value = replace(std::string_view(text).substr(start + 3, end - start - 3))) {
      result.append(text, done, start - done).append(*value);
      done = end + 2;
    }
  }
  return result.append(text, done);
}

// `name` is {"inputs", "artifacts", PORT, ...}.
std::optional<std::string> ArtifactField(const Json& list, const Condition::Name& name) {
  if (name.size() == 3) return JsonText(list.is_null() ? Json::array() : list);
  const Json none;
  const Json& artifact = list.empty() ? none : list[0];
  if (name[3] == "metadata") {
    const Json& metadata = At(artifact, "metadata");
    return Text(name.size() == 4 ? metadata : At(metadata, name[4]));
  }
  if (name.size() > 4) return std::nullopt;
  if (name[3] == "path") return LocalPath(Text(At(artifact, "uri")));
  if (name[3] == "uri" || name[3] == "name") return Text(At(artifact, name[3]));
  return std::nullopt;
}

}  // namespace

std::string AsUuid(std::string_view hex) {
  return Formatted("{}-{}-4{}-a{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3),
                   hex.substr(17, 3), hex.substr(20, 12));
}

Json RuntimeArtifact(const Artifact& artifact) {
  return {{"name", artifact.name},
          {"type", ArtifactType(artifact.type)},
          {"uri", artifact.uri},
          {"metadata", artifact.metadata}};
}

Json ExecutorInputFor(const Values& inputs) {
  Json json = Json::object();
  for (const auto& [name, value] : inputs) {
    if (!value->is_artifact()) {
      json["parameterValues"][name] = value->parameter;
      continue;
    }
    Json& list = json["artifacts"][name]["artifacts"] = Json::array();
    for (const Artifact& artifact : value->artifacts) list.push_back(RuntimeArtifact(artifact));
  }
  return {{"inputs", std::move(json)}};
}

std::optional<std::string> Placeholders::Fact(std::string_view name) const {
  if (name == ".pipeline_job_name" || name == ".pipeline_job_resource_name") return run_.job_name;
  if (name == ".pipeline_job_uuid") return run_.uuid;
  if (name == ".pipeline_job_create_time_utc" || name == ".pipeline_job_schedule_time_utc") {
    return run_.created;
  }
  if (name == ".pipeline_task_name") {
    const std::string last = storage::BaseName(task_path_);
    return last.substr(0, last.find('['));
  }
  if (name == ".pipeline_task_uuid") return AsUuid(Sha256(run_.uuid + task_path_));
  if (name == ".pipeline_root") return run_.pipeline_root;
  if (name == ".workspace_path") return run_.workspace;
  return std::nullopt;
}

std::optional<std::string> Placeholders::Resolve(std::string_view inner) const {
  if (inner.empty()) return JsonText(executor_input_);
  if (inner == ".outputs.output_file" || inner == ".outputMetadataUri") {
    return Text(At(executor_input_, "outputs", "outputFile"));
  }
  if (!inner.starts_with(".inputs.") && !inner.starts_with(".outputs.")) return Fact(inner);

  const Condition::Name name = Condition::Parse(inner.substr(1)).name;
  std::optional<std::string> value;
  if (name.size() >= 3 && name[1] == "artifacts") {
    value = ArtifactField(At(executor_input_, name[0], "artifacts", name[2], "artifacts"), name);
  } else if (name.size() == 3 && name[0] == "inputs") {
    const Json& parameter = At(executor_input_, "inputs", "parameterValues", name[2]);
    value = parameter.is_null() ? "null" : Text(parameter);
  } else if (name.size() == 4 && name[3] == "output_file") {
    const Json& file = At(executor_input_, "outputs", "parameters", name[2], "outputFile");
    if (!file.is_null()) value = Text(file);
  }
  if (!value) throw Error(Formatted("cannot fill in the placeholder {{{{${}}}}}", inner));
  return value;
}

std::string Placeholders::Expand(const std::string& text) const {
  return Substitute(text, [&](std::string_view inner) { return Resolve(inner); });
}

Json Placeholders::ExpandAll(Json value) const {
  if (value.is_string()) return Expand(value);
  if (value.is_structured()) {
    for (Json& item : value) item = ExpandAll(std::move(item));
  }
  return value;
}

std::vector<std::string> Placeholders::FactsIn(const std::string& text) const {
  std::vector<std::string> facts;
  Substitute(text, [&](std::string_view inner) {
    std::optional<std::string> fact = Fact(inner);
    if (fact) facts.push_back(*fact);
    return fact;
  });
  return facts;
}

void Placeholders::Flatten(const Json& part, std::vector<std::string>& arguments) const {
  if (part.is_array()) {
    for (const Json& item : part) Flatten(item, arguments);
  } else if (part.contains("Concat")) {
    std::vector<std::string> pieces;
    Flatten(part["Concat"], pieces);
    arguments.push_back(absl::StrJoin(pieces, ""));
  } else if (const Json& choice = At(part, "IfPresent"); !choice.is_null()) {
    const std::string name = Text(At(choice, "InputName"));
    const bool is_present = At(executor_input_, "inputs", "parameterValues").contains(name) ||
                            At(executor_input_, "inputs", "artifacts").contains(name);
    Flatten(At(choice, is_present ? "Then" : "Else"), arguments);
  } else if (!part.is_null()) {
    arguments.push_back(Expand(Text(part)));
  }
}

std::vector<std::string> Placeholders::Arguments(const std::vector<std::string>& written) const {
  std::vector<std::string> arguments;
  for (const std::string& text : written) {
    const bool is_object = text.starts_with("{\"Concat\":") || text.starts_with("{\"IfPresent\":");
    Flatten(is_object ? ParseJson(text).value_or(text) : Json(text), arguments);
  }
  return arguments;
}

}  // namespace joist::workflow
