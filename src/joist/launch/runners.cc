#include "joist/launch/runners.h"

#include <fstream>

#include "joist/base/log.h"
#include "joist/dataflow/job_settings.h"
#include "joist/dataflow/workers.h"
#include "joist/embedded/runner.h"
#include "joist/portable/job_client.h"

namespace joist {
namespace {

void PrepareWorkers(PipelineOptions& options) {
  if (options.runner == RunnerKind::kDataflow) {
    // The runner checks again, and warns, once the graph shows what kind of job this is.
    dataflow::Workers::From(options, std::nullopt);
    dataflow::JobSettings::From(options);
    return;
  }
  const auto workers = dataflow::Workers::From(options, options.Get("streaming") == "true");
  for (const std::string& warning : workers.warnings) Warn(warning);
  if (options.runner != RunnerKind::kEmbedded) return;
  std::string cpuinfo;
  if (!workers.min_cpu_platform.empty())
    std::getline(std::ifstream("/proc/cpuinfo"), cpuinfo, '\0');
  dataflow::Rehearse(workers, cpuinfo, options);
}

}  // namespace

void PrepareMachine(PipelineOptions& options) {
  if (options.runner == RunnerKind::kPortable && !options.Find("job_endpoint")) {
    throw UsageError("PortableRunner needs --job_endpoint HOST:PORT");
  }
  if (options.runner == RunnerKind::kEmbedded && options.Find("job_endpoint")) {
    throw UsageError("--job_endpoint was given, but the job would run on this machine",
                     {.help = "add --runner PortableRunner"});
  }
  PrepareWorkers(options);
}

std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline) {
  switch (pipeline.options().runner) {
    case RunnerKind::kEmbedded:
      return std::make_unique<embedded::Runner>(pipeline.graph(), pipeline.options());
    case RunnerKind::kPortable:
      return portable::MakeJobClient(pipeline, [&pipeline](const auto& /*tick*/) {
        return portable::JobService{pipeline.options().Get("job_endpoint")};
      });
    default:
      throw UsageError("this build has no such runner");
  }
}

}  // namespace joist
