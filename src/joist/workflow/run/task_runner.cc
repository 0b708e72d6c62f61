#include "joist/workflow/run/task_runner.h"

#include <absl/strings/str_replace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cmath>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"
#include "joist/workflow/lineage/log_tail.h"
#include "joist/workflow/pause.h"
#include "joist/workflow/run/cache.h"
#include "joist/workflow/run/task_files.h"

namespace joist::workflow {
namespace {

using storage::JoinPath;
using storage::LocalFiles;

// Gives each input its port's type, and each missing one its default.
void FitInputs(const Ports& ports, const RunFacts& run, TaskRecord& record) {
  const Json nothing;
  for (const auto& [name, port] : ports) {
    if (!record.inputs.contains(name)) {
      if (port.required())
        throw Error(Formatted("no task that ran has made the input \"{}\"", name));
      if (port.default_value.is_null()) continue;
      record.inputs[name] = Share(
          {.parameter = Placeholders(run, record.path, nothing).ExpandAll(port.default_value)});
    }
    ValuePtr& value = record.inputs[name];
    if (port.is_artifact() || value->is_unknown) continue;
    std::optional<Json> typed = Convert(value->parameter, port.type);
    if (!typed || (!port.choices.empty() && !std::ranges::contains(port.choices, *typed))) {
      throw Error(Formatted("input \"{}\" takes {}, not {:.200}", name,
                            typed ? "one of " + JsonText(port.choices) : port.Describe(),
                            JsonText(value->parameter)));
    }
    value = Share({.parameter = std::move(*typed), .producers = value->producers});
  }
}

// The Python components of kfp 1 read each parameter from a wrapper that names its type.
void WrapForKfp1(const Container& container, Json& inputs) {
  const auto is_kfp1 = [](const std::string& part) { return part.contains("kfp.v2.components."); };
  if (!std::ranges::any_of(container.command, is_kfp1)) return;
  for (const auto& [name, value] : At(inputs, "parameterValues").items()) {
    const char* key = value.is_number_float() ? "doubleValue"
                      : value.is_number()     ? "intValue"
                                              : "stringValue";
    inputs["parameters"][name][key] = value.is_number() ? value : Json(Text(value));
  }
}

Container Expanded(Container container, const Placeholders& placeholders) {
  container.command = placeholders.Arguments(container.command);
  container.args = placeholders.Arguments(container.args);
  for (auto& [name, value] : container.environment) value = placeholders.Expand(value);
  for (std::string* limit :
       {&container.cpu_limit, &container.memory_limit, &container.accelerators}) {
    *limit = placeholders.Expand(*limit);
  }
  return container;
}

// A task whose log is on a full disk cannot say why it has failed.
std::string DiskNote(const std::string& folder) {
  struct statvfs disk = {};
  const bool is_full = statvfs(folder.c_str(), &disk) == 0 && disk.f_blocks > 0 &&
                       disk.f_bavail * disk.f_frsize < kMiB;
  return is_full ? ", and the disk is full at " + folder : "";
}

std::string Indented(const std::string& text, const std::string& margin) {
  return margin + absl::StrReplaceAll(text, {{"\n", "\n" + margin}});
}

}  // namespace

Outcome TaskRunner::Run(const Task& task, const Retry& retry, const Place& place, Values inputs) {
  if (stop_()) return {.state = Outcome::kCancelled};
  TaskRecord record = {.run = run_.id,
                       .path = place.path,
                       .node = place.node,
                       .state = "succeeded",
                       .started = SecondsNow(),
                       .inputs = std::move(inputs)};
  Outcome outcome;
  try {
    FitInputs(task.component->inputs, run_, record);
    for (const auto& [name, value] : record.inputs) {
      if (!value->is_unknown) continue;
      Say(record, Formatted("may run (input {} is not known yet)", name));
      return {.state = Outcome::kUnknown};
    }
    if (task.component->importer) {
      RunImporter(*task.component, record);
    } else if (RunContainer(task, retry, record) == Outcome::kUnknown) {
      Say(record, Formatted("would run ({})", record.note));
      return {.state = Outcome::kUnknown};
    }
  } catch (const Cancelled&) {
    outcome.state = Outcome::kCancelled;
  } catch (const std::exception& error) {
    outcome = {.state = Outcome::kFailed,
               .error = Formatted("task {} failed: {}", place.path, error.what())};
    record.note = error.what();
  }
  if (outcome.is_bad()) {
    record.state = outcome.state == Outcome::kFailed ? "failed" : "cancelled";
    record.outputs.clear();
  }
  try {
    Finish(record);
  } catch (const std::exception& error) {
    return {.state = Outcome::kFailed, .error = error.what()};
  }
  for (const auto& [name, value] : record.outputs) {
    outcome.outputs[name] = Share({value->parameter, value->artifacts, {record.id}});
  }
  return outcome;
}

Artifact TaskRunner::Import(const std::string& name, const Port& port, const std::string& uri) {
  Artifact artifact = {.name = name, .type = port.schema, .uri = storage::AbsolutePath(uri)};
  if (!uri.empty()) {
    std::string mention = checksums_.OfMention(artifact.uri);
    const std::scoped_lock lock(mutex_);
    imports_.try_emplace(artifact.uri, std::move(mention));
  }
  artifact.checksum = uri.empty() ? kAbsent : checksums_.OfArtifact(artifact.uri);
  if (artifact.checksum == kAbsent)
    throw Error(Formatted("there is nothing to import at \"{}\"", uri));
  return artifact;
}

void TaskRunner::ForgetReadersOfChangedImports() {
  if (attempts_ == 0) return;
  const StopRequested never = [] { return false; };  // This is due after an interrupt too.
  Checksums checksums(store_, never);
  for (const auto& [uri, mention] : imports_) {
    if (checksums.OfMention(uri) != mention) store_.ForgetReaders(run_.id, uri);
  }
}

void TaskRunner::RunImporter(const Component& component, TaskRecord& record) {
  const Json input = ExecutorInputFor(record.inputs);
  const Placeholders placeholders(run_, record.path, input);
  for (const auto& [name, port] : component.outputs) {
    Artifact artifact = Import(name, port, placeholders.Expand(component.importer->uri));
    if (component.importer->metadata.is_object()) {
      artifact.metadata = placeholders.ExpandAll(component.importer->metadata);
    }
    record.note = "imports " + artifact.uri;
    record.outputs[name] = Share({.artifacts = {std::move(artifact)}});
  }
}

Outcome::State TaskRunner::RunContainer(const Task& task, const Retry& retry, TaskRecord& record) {
  const Json input = ExecutorInputFor(record.inputs);
  const Placeholders placeholders(run_, record.path, input);
  if (executor_.uses_containers()) {
    const std::string image = placeholders.Expand(task.component->container->image);
    record.image = executor_.ImageId(image, /*pull=*/!settings_.dry_run).value_or("");
    if (record.image.empty()) {
      record.note = Formatted("the image {} is not here yet", image);
      return Outcome::kUnknown;
    }
  }
  CacheEntry entry(task, placeholders, record, store_, checksums_, programs_);
  if (settings_.no_cache || !task.cache) {
    record.note = settings_.no_cache ? "--no-cache" : "its caching is off";
  } else if (std::optional<TaskRecord> result = entry.Find(run_.pipeline)) {
    record.state = "cached";
    record.note = Formatted("from run {}", result->run);
    record.reused = result->id;
    record.watched = std::move(result->watched);
    record.outputs = std::move(result->outputs);
    return Outcome::kSucceeded;
  }
  if (settings_.dry_run) return Outcome::kUnknown;

  entry.BeforeRun();
  while (true) {
    try {
      Attempt(*task.component, record);
      break;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (record.attempts > retry.count) throw;
      const double pause = std::min(
          retry.longest_pause_seconds,
          retry.pause_seconds * std::pow(retry.factor, std::min(record.attempts - 1, 100)));
      Say(record, Formatted("attempt {} of {} failed: {}", record.attempts, retry.count + 1,
                            error.message()));
      Pause(pause, stop_);
    }
  }
  entry.AfterRun();
  record.state = "succeeded";
  return Outcome::kSucceeded;
}

// Each attempt has an empty folder of its own, so that none finds what another has half written.
void TaskRunner::Attempt(const Component& component, TaskRecord& record) {
  ++record.attempts;
  std::unique_lock lock(mutex_);
  const int number = ++attempts_;
  lock.unlock();
  const std::string folder =
      Formatted("{}/{}-{:.100}", store_.RunFolder(run_.id), number, storage::BaseName(record.node));
  LocalFiles().MakeFolders(folder);
  Json input = ExecutorInputFor(record.inputs);
  WrapForKfp1(*component.container, input["inputs"]);
  input["outputs"] = OutputPlaces(component.outputs, folder);
  Launch launch = {
      .container = Expanded(*component.container, Placeholders(run_, record.path, input)),
      .log = folder + ".log"};
  if (executor_.uses_containers()) {
    launch.container.image = record.image;
    launch.name = record.container = Formatted("joist-{:.8}-{}", run_.uuid, number);
    launch.writable = {folder, run_.workspace, run_.pipeline_root};
    // The image's user is not ours.
    for (const std::string& path : launch.writable) chmod(path.c_str(), 01777);
    for (const std::string& path : settings_.mounts)
      launch.writable.push_back(storage::AbsolutePath(path));
    const std::string runs = JoinPath(store_.root(), "runs/");
    launch.readable = {storage::ParentPath(runs + "1")};
    for (const auto& [name, value] : record.inputs) {
      for (const Artifact& artifact : value->artifacts) {
        const std::string path = LocalPath(artifact.uri);
        if (!path.starts_with(runs) && LocalFiles().Stat(path)) launch.readable.push_back(path);
      }
    }
  }
  record.state = "running";
  record.log = launch.log.substr(store_.root().size() + 1);
  record.command = launch.container.command;
  for (const std::string& argument : launch.container.args) record.command.push_back(argument);
  store_.Save(record);
  if (record.attempts == 1)
    Say(record,
        Formatted("running ({}), with the log {}", record.note, storage::BaseName(record.log)));

  const ExitStatus status = executor_.Run(launch);
  if (executor_.uses_containers()) chmod(folder.c_str(), 0755);
  if (!status.ok()) throw Error("the command ended with " + status.ToString() + DiskNote(folder));
  record.outputs = ReadOutputs(component.outputs, folder, checksums_);
}

void TaskRunner::Pass(const Place& place, const Outcome& outcome) {
  TaskRecord record = {.run = run_.id,
                       .path = place.path,
                       .node = place.node,
                       .started = SecondsNow(),
                       .note = outcome.error};
  if (outcome.state == Outcome::kUnknown)
    return Say(record, Formatted("may run ({})", record.note));
  record.state = outcome.state == Outcome::kSkipped   ? "skipped"
                 : outcome.state == Outcome::kBlocked ? "blocked"
                                                      : "failed";
  Finish(record);
}

void TaskRunner::Finish(TaskRecord& record) {
  record.container.clear();
  if (!settings_.dry_run) store_.Save(record);
  std::string text = record.state;
  if (record.state == "failed") {
    text += ": " + record.note;
    const std::string log = JoinPath(store_.root(), record.log);
    const std::string tail = record.log.empty() ? "" : LogTail(log, 20, 8 * kKiB);
    if (!tail.empty()) text += Formatted("\n  the end of {}:\n{}", log, Indented(tail, "  | "));
  } else if (record.attempts == 0) {
    text += Formatted(" ({})", record.note);
  } else if (record.state == "succeeded") {
    text += " in " + FormatDuration(SecondsNow() - record.started);
  }
  Say(record, text);
  const std::scoped_lock lock(mutex_);
  ++counts_[record.state];
}

void TaskRunner::Say(const TaskRecord& record, const std::string& text) {
  const std::string line = Formatted("{}: {}", record.path, text);
  settings_.dry_run ? print_(line) : Log(line);
}

std::string TaskRunner::Summary() {
  const std::scoped_lock lock(mutex_);
  std::string summary;
  for (const char* state : {"succeeded", "cached", "skipped", "failed", "blocked", "cancelled"}) {
    if (!counts_.contains(state)) continue;
    summary +=
        Formatted("{}{} {}", summary.empty() ? "" : ", ", FormatCount(counts_[state]), state);
  }
  return summary.empty() ? "no tasks" : summary;
}

}  // namespace joist::workflow
