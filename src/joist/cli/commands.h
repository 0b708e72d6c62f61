#pragma once

// The subcommands of `joist`. Each takes the arguments after its name and returns the exit status.

#include <string>
#include <vector>

namespace joist::cli {

using Arguments = std::vector<std::string>;

int ComponentCommand(Arguments arguments);
int ImagesCommand(Arguments arguments);
int InspectCommand(Arguments arguments);
int WorkflowCommand(Arguments arguments);
int WorkerCommand(Arguments arguments);

}  // namespace joist::cli
