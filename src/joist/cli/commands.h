#pragma once

// The subcommands of `joist`. Each takes the arguments after its name and returns the exit status.

#include <string>
#include <vector>

namespace joist::cli {

using Arguments = std::vector<std::string>;

int ComponentCommand(Arguments arguments);
int ExpansionServiceCommand(Arguments arguments);
int ImagesCommand(Arguments arguments);
int InspectCommand(Arguments arguments);
int WorkflowCommand(Arguments arguments);
int WorkerCommand(Arguments arguments);
int MountCommand(Arguments arguments);
int MountHelperCommand(const Arguments& arguments);  // As mount(8) calls it.
int RunCommand(Arguments arguments);
int TestCommand(Arguments arguments);
int TransformsCommand(Arguments arguments);

}  // namespace joist::cli
