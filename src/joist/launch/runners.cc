#include "joist/launch/runners.h"

#include "joist/embedded/runner.h"

namespace joist {

void PrepareMachine(PipelineOptions& options) {
  if (options.runner == RunnerKind::kPortable && !options.Find("job_endpoint")) {
    throw UsageError("PortableRunner needs --job_endpoint HOST:PORT");
  }
  if (options.runner == RunnerKind::kEmbedded && options.Find("job_endpoint")) {
    throw UsageError("--job_endpoint was given, but the job would run on this machine",
                     {.help = "add --runner PortableRunner"});
  }
}

std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline) {
  switch (pipeline.options().runner) {
    case RunnerKind::kEmbedded:
      return std::make_unique<embedded::Runner>(pipeline.graph(), pipeline.options());
    default:
      throw UsageError("this build has no such runner");
  }
}

}  // namespace joist
