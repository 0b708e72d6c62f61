#pragma once

// The runners that Beam's protocols reach: all but the embedded one.

#include <memory>

#include "joist/model/pipeline.h"
#include "joist/model/runner.h"

namespace joist {

// Checks the options of such a runner, and says whether steps will run in this process.
// Throws UsageError.
bool PrepareCluster(PipelineOptions& options);

std::unique_ptr<Runner> MakeClusterRunner(const Pipeline& pipeline);

}  // namespace joist
