#pragma once

#include <string>

#include "joist/model/options.h"

namespace joist::portable {

// Checks the options of FlinkRunner or SparkRunner, and adds the defaults that suit the master.
// Unless the run is dry, asks a Flink cluster for its version and size. Throws Error.
void PrepareMaster(PipelineOptions& options);

// The address of the runner's cluster, in prepared options.
std::string Master(const PipelineOptions& options);

// Whether it stands for an engine inside the job server.
bool IsEmbedded(const std::string& master);

}  // namespace joist::portable
