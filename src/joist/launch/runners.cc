#include "joist/launch/runners.h"

#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/dataflow/workers.h"
#include "joist/embedded/runner.h"
#include "joist/launch/clusters.h"
#include "joist/launch/mounted_buckets.h"
#include "joist/storage/bucket.h"
#include "joist/storage/bucket_memory.h"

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

// Says whether steps will run in this process.
bool PrepareRunner(PipelineOptions& options) {
  CheckRunnerIsChosen(options);
  if (options.runner == RunnerKind::kDataflow) return PrepareCluster(options);

  const auto workers = dataflow::Workers::From(options, options.Get("streaming") == "true");
  for (const std::string& warning : workers.warnings) Warn(warning);
  if (options.runner != RunnerKind::kEmbedded) return PrepareCluster(options);
  dataflow::Rehearse(workers, options);
  return !options.dry_run;
}

void ShareMemoryWithBuckets(const PipelineOptions& options) {
  storage::SetBucketMemoryLimit(WithMachineDefaults(options).memory_limit / 4);
}

}  // namespace

void PrepareMachine(PipelineOptions& options, Role role) {
  storage::SetDefaultBillingProject(options.Get("billing_project"));
  if (role == Role::kWorker) ShareMemoryWithBuckets(options);
  // Dataflow mounts buckets by itself.
  if (role == Role::kWorker && options.runner == RunnerKind::kDataflow) return;
  const bool runs_steps = role == Role::kWorker || PrepareRunner(options);
  const MountedBuckets buckets(options);
  if (runs_steps) buckets.Mount(options);
}

std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline) {
  ShareMemoryWithBuckets(pipeline.options());
  if (pipeline.options().runner != RunnerKind::kEmbedded) return MakeClusterRunner(pipeline);
  return std::make_unique<embedded::Runner>(pipeline.graph(), pipeline.options());
}

}  // namespace joist
