#pragma once

#include <string>

#include "joist/dataflow/job_settings.h"
#include "joist/dataflow/submission.h"
#include "joist/dataflow/workers.h"

namespace joist::dataflow {

// The API's Job resource, as indented JSON.
std::string JobMessage(const PipelineOptions& options, const JobSettings& job,
                       const Workers& workers, const Submission& submission);

}  // namespace joist::dataflow
