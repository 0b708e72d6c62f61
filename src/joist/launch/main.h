#pragma once

#include <functional>

#include "joist/launch/job.h"
#include "joist/model/pipeline.h"

namespace joist {

// A whole program: reads the flags, calls `build`, runs the pipeline, and returns the exit status.
// The graph must depend only on Pipeline::option and Pipeline::Once.
int Main(int argc, char** argv, const std::function<void(Pipeline&)>& build);

// Returns what `body` returns. If it throws, prints the error and returns 2 for a UsageError, 130
// for Cancelled, and else 1.
int RunProgram(const std::function<int()>& body);

}  // namespace joist
