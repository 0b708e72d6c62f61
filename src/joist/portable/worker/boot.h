#pragma once

#include <string>
#include <vector>

#include "joist/portable/worker/worker.h"

namespace joist::portable {

// Makes this process a worker, as Beam's boot contract says: it asks the runner for the other
// addresses, and sends it all that is logged. If the job has staged a program, and this is not yet
// that program, it takes this one's place. Returns when the runner hangs up. Throws Error.
void Boot(WorkerAddresses addresses, const StepSource& steps, bool is_staged);

// The command line that has a Joist program call Boot.
std::vector<std::string> BootCommand(const std::string& program, const WorkerAddresses& addresses);

}  // namespace joist::portable
