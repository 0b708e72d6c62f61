#include "joist/launch/clusters.h"

#include "joist/dataflow/job_settings.h"
#include "joist/dataflow/runner.h"
#include "joist/dataflow/workers.h"
#include "joist/launch/runners.h"
#include "joist/portable/job_client.h"
#include "joist/portable/job_servers/job_server.h"
#include "joist/portable/job_servers/master.h"
#include "joist/portable/translate.h"
#include "joist/storage/offline.h"

namespace joist {
namespace {

void PrepareDataflow(const PipelineOptions& options) {
  // The runner checks again, and warns, once the graph shows what kind of job this is.
  dataflow::Workers::From(options, std::nullopt);
  dataflow::JobSettings::From(options);
  if (options.dry_run) storage::GoOffline([options] { throw GraphNeedsNetwork{options}; });
}

}  // namespace

bool PrepareCluster(PipelineOptions& options) {
  if (options.runner == RunnerKind::kDataflow) {
    PrepareDataflow(options);
    return false;
  }
  if (options.runner != RunnerKind::kPortable) portable::PrepareMaster(options);
  return !options.dry_run &&
         portable::WorkerEnvironment::From(options).kind == portable::WorkerEnvironment::kLoopback;
}

std::unique_ptr<Runner> MakeClusterRunner(const Pipeline& pipeline) {
  const PipelineOptions& options = pipeline.options();
  if (options.runner == RunnerKind::kDataflow) return dataflow::MakeRunner(pipeline);
  return portable::MakeJobClient(pipeline, [&options](const auto& tick) {
    return options.runner == RunnerKind::kPortable
               ? portable::JobService{options.Get("job_endpoint")}
               : portable::StartJobServer(options, tick);
  });
}

}  // namespace joist
