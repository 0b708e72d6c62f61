#pragma once

#include <functional>

#include "joist/model/options.h"
#include "joist/portable/job_client.h"

namespace joist::portable {

// Starts Beam's job server for FlinkRunner or SparkRunner, as a Java process that cannot outlive
// this one and takes jobs only from this user. The options must have been through PrepareMaster.
JobService StartJobServer(const PipelineOptions& options, const std::function<void()>& tick);

}  // namespace joist::portable
