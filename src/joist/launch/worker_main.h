#pragma once

#include <string>
#include <vector>

#include "joist/portable/worker_pool.h"

namespace joist {

// Serves as one worker, or with --service_port as a pool of them. Returns the exit status.
int WorkerMain(std::vector<std::string> arguments, portable::StepSource steps);

}  // namespace joist
