#pragma once

#include <functional>

#include "joist/model/options.h"
#include "joist/portable/job_client.h"

namespace joist::portable {

// Checks the options of FlinkRunner or SparkRunner, and adds the defaults that suit the master.
// Unless the run is dry, asks a Flink cluster for its version and size. Throws Error.
void PrepareJobServer(PipelineOptions& options);

// Starts Beam's job server for that runner, as a Java process that cannot outlive this one.
JobService StartJobServer(const PipelineOptions& options, const std::function<void()>& tick);

}  // namespace joist::portable
