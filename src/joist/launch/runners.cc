#include "joist/launch/runners.h"

#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/dataflow/job_settings.h"
#include "joist/dataflow/runner.h"
#include "joist/dataflow/workers.h"
#include "joist/embedded/runner.h"
#include "joist/launch/mounted_buckets.h"
#include "joist/portable/job_client.h"
#include "joist/portable/job_servers/job_server.h"
#include "joist/portable/job_servers/master.h"
#include "joist/portable/translate.h"
#include "joist/storage/offline.h"

namespace joist {
namespace {

void CheckRunnerIsChosen(const PipelineOptions& options) {
  if (options.runner == RunnerKind::kPortable && !options.Find("job_endpoint")) {
    throw UsageError("PortableRunner needs --job_endpoint HOST:PORT");
  }
  for (const auto& [flag, runner] :
       {std::pair("job_endpoint", "PortableRunner"), std::pair("flink_master", "FlinkRunner"),
        std::pair("spark_master_url", "SparkRunner")}) {
    if (options.runner != RunnerKind::kEmbedded || !options.Find(flag)) continue;
    throw UsageError(Formatted("--{} was given, but the job would run on this machine", flag),
                     {.help = Formatted("add --runner {}", runner)});
  }
}

void PrepareDataflow(const PipelineOptions& options) {
  // The runner checks again, and warns, once the graph shows what kind of job this is.
  dataflow::Workers::From(options, std::nullopt);
  dataflow::JobSettings::From(options);
  if (options.dry_run) storage::GoOffline([options] { throw GraphNeedsNetwork{options}; });
}

void PrepareRunner(PipelineOptions& options) {
  CheckRunnerIsChosen(options);
  if (options.runner == RunnerKind::kDataflow) return PrepareDataflow(options);

  const auto workers = dataflow::Workers::From(options, options.Get("streaming") == "true");
  for (const std::string& warning : workers.warnings) Warn(warning);
  if (options.runner == RunnerKind::kEmbedded) {
    dataflow::Rehearse(workers, options);
  } else if (options.runner != RunnerKind::kPortable) {
    portable::PrepareMaster(options);
  }
}

bool RunsStepsHere(const PipelineOptions& options) {
  if (options.dry_run || options.runner == RunnerKind::kDataflow) return false;
  return options.runner == RunnerKind::kEmbedded ||
         portable::WorkerEnvironment::From(options).kind == portable::WorkerEnvironment::kLoopback;
}

}  // namespace

void PrepareMachine(PipelineOptions& options, Role role) {
  if (role == Role::kLauncher) PrepareRunner(options);
  const MountedBuckets buckets(options);
  if (role == Role::kWorker || RunsStepsHere(options)) buckets.Mount(options);
}

std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline) {
  switch (pipeline.options().runner) {
    case RunnerKind::kEmbedded:
      return std::make_unique<embedded::Runner>(pipeline.graph(), pipeline.options());
    case RunnerKind::kPortable:
      return portable::MakeJobClient(pipeline, [&pipeline](const auto& /*tick*/) {
        return portable::JobService{pipeline.options().Get("job_endpoint")};
      });
    case RunnerKind::kFlink:
    case RunnerKind::kSpark:
      return portable::MakeJobClient(pipeline, [&pipeline](const auto& tick) {
        return portable::StartJobServer(pipeline.options(), tick);
      });
    case RunnerKind::kDataflow:
      return dataflow::MakeRunner(pipeline);
  }
  std::unreachable();
}

}  // namespace joist
