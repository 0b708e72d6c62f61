#pragma once

#include <memory>

#include "joist/model/pipeline.h"
#include "joist/model/runner.h"

namespace joist {

enum class Role { kLauncher, kWorker };

// Thrown in a dry run for Dataflow, which uses no network, when the graph cannot be built without
// one. RunProgram then describes the job without its steps. It is no std::exception, so that no
// reader on the way takes it for a failure of its own.
struct GraphNeedsNetwork {
  PipelineOptions options;
};

// Checks the runner's options and readies this machine for them. Comes after ParsePipelineOptions
// and before the graph is built, which may read files. Throws UsageError.
void PrepareMachine(PipelineOptions& options, Role role = Role::kLauncher);

// The runner that the pipeline's options name. The pipeline must outlive it.
std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline);

}  // namespace joist
