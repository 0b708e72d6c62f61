#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <algorithm>
#include <random>
#include <thread>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"
#include "joist/workflow/flow/compiler.h"
#include "joist/workflow/run/scheduler.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {
namespace {

using storage::JoinPath;
using storage::LocalFiles;

constexpr int kMostJobs = 256;

int Jobs(const RunSettings& settings) {
  if (settings.jobs < 0 || settings.jobs > kMostJobs) {
    throw UsageError(Formatted("--jobs must be from 1 to {}", kMostJobs));
  }
  if (settings.dry_run) return 1;  // So that its lines always come in one order.
  // Many tasks mostly wait for a service, so a small machine runs more than it has cores.
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  return settings.jobs > 0 ? settings.jobs : std::clamp(cores, 4, kMostJobs);
}

RunFacts FactsOf(std::int64_t id, const std::string& pipeline, const Store& store) {
  std::random_device random;
  return {
      .id = id,
      .pipeline = pipeline,
      .job_name = Formatted("{}-{}", pipeline, id),
      .uuid = AsUuid(Formatted("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random())),
      .created = absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()),
      .pipeline_root = JoinPath(store.root(), "data"),
      .workspace = JoinPath(store.RunFolder(id), "workspace")};
}

Json WithDefaults(const Ports& ports, Json parameters) {
  for (const auto& [name, port] : ports) {
    if (!port.default_value.is_null()) parameters.emplace(name, port.default_value);
  }
  return parameters;
}

// An artifact shows as its path, and a list of them as a list.
Json Printable(const Ports& ports, const Values& outputs) {
  Json printable = Json::object();
  for (const auto& [name, value] : outputs) {
    Json uris = Json::array();
    for (const Artifact& artifact : value->artifacts) uris.push_back(artifact.uri);
    const bool is_one = uris.size() == 1 && ports.contains(name) && !ports.at(name).is_list;
    printable[name] = !value->is_artifact() ? value->parameter : is_one ? uris[0] : uris;
  }
  return printable;
}

Outcome RunRoot(const Spec& spec, const Json& parameters, const RunFacts& run, TaskRunner& runner,
                int jobs, const StopRequested& stop) {
  try {
    Values inputs;
    for (const auto& [name, value] : parameters.items()) {
      const Port& port = spec.root->inputs.at(name);
      inputs[name] = port.is_artifact() ? Share({.artifacts = {runner.Import(name, port, value)}})
                                        : Share({.parameter = value});
    }
    return RunDag(*spec.root, std::move(inputs), run, runner, jobs, stop);
  } catch (const Cancelled&) {
    return {.state = Outcome::kCancelled};
  } catch (const Error& error) {
    return {.state = Outcome::kFailed, .error = error.what()};
  }
}

}  // namespace

void Run(const RunSettings& settings, const Print& print, const StopRequested& stop) {
  const double started = SecondsNow();
  const int jobs = Jobs(settings);
  const Document document = LoadPipeline(settings.file);
  const Spec spec = ReadSpec(document.spec, settings.file);
  const Json parameters = BindParameters(spec.root->inputs, settings.parameters);
  for (const std::string& folder : settings.mounts) {
    if (!LocalFiles().Stat(folder)) throw UsageError("there is nothing to mount at " + folder);
  }
  if (!document.platform.is_null())
    Log("note: the pipeline's Kubernetes settings do not apply here");
  Executor executor(settings.executor, stop);
  Store store(settings.root, settings.dry_run ? Store::Mode::kLook : Store::Mode::kCreate);

  std::int64_t id = 0;
  if (!settings.dry_run) {
    for (const std::string& orphan : store.TakeOrphans(executor.name()))
      executor.RemoveContainer(orphan);
    id = store.StartRun({.pipeline = spec.name,
                         .file = storage::AbsolutePath(settings.file),
                         .executor = executor.name(),
                         .outline = Outline(*spec.root),
                         .parameters = WithDefaults(spec.root->inputs, parameters)});
  }
  const RunFacts run = FactsOf(id, spec.name, store);
  if (!settings.dry_run) {
    LocalFiles().MakeFolders(run.pipeline_root);
    LocalFiles().MakeFolders(run.workspace);
    const auto copy = LocalFiles().Create(JoinPath(store.RunFolder(id), "pipeline.json"),
                                          storage::Durability::kNone);
    copy->Write(JsonText(document.spec));
    copy->Close();
    Log(Formatted("run {} of {}; its logs and outputs are in {}", id, spec.name,
                  store.RunFolder(id)));
  }

  TaskRunner runner(settings, run, store, executor, print, stop);
  const Outcome outcome = RunRoot(spec, parameters, run, runner, jobs, stop);
  const bool is_cancelled = outcome.state == Outcome::kCancelled;
  if (!settings.dry_run) {
    const char* state = is_cancelled ? "cancelled" : outcome.is_bad() ? "failed" : "succeeded";
    runner.ForgetReadersOfChangedImports();
    const Json outputs = Printable(spec.root->outputs, outcome.outputs);
    store.EndRun(id, state, outputs);
    Log(Formatted("run {} {} in {}: {}", id, state, FormatDuration(SecondsNow() - started),
                  runner.Summary()));
    if (!outcome.is_bad()) print(JsonText(outputs));
  }
  if (is_cancelled) throw Cancelled();
  if (outcome.is_bad()) throw Error(outcome.error);
}

}  // namespace joist::workflow
