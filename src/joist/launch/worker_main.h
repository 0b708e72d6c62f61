#pragma once

#include <string>
#include <vector>

#include "joist/portable/worker_pool.h"

namespace joist {

// Whether a runner, or a person, is starting this program as a worker: the first argument is
// "worker", or the arguments are those of Beam's boot contract.
bool IsWorkerCommand(const std::vector<std::string>& arguments);

// Serves as one worker, or with --service_port as a pool of them. Returns the exit status.
int WorkerMain(std::vector<std::string> arguments, portable::StepSource steps);

}  // namespace joist
