#pragma once

#include <memory>

#include "joist/model/pipeline.h"
#include "joist/model/runner.h"

namespace joist::dataflow {

// Stages the pipeline in Cloud Storage, creates a Dataflow job and follows it to its end.
// Describe() gives the Job as JSON, and uses no network. The pipeline must outlive the runner.
// Throws UsageError for a wrong option.
std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline);

}  // namespace joist::dataflow
