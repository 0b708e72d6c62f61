#pragma once

#include <memory>

#include "joist/model/pipeline.h"
#include "joist/model/runner.h"

namespace joist {

// Checks the runner's options and readies this machine for them. Comes after ParsePipelineOptions
// and before the graph is built, which may read files. Throws UsageError.
void PrepareMachine(PipelineOptions& options);

// The runner that the pipeline's options name. The pipeline must outlive it.
std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline);

}  // namespace joist
