#include "joist/cli/builtins.h"
#include "joist/cli/commands.h"
#include "joist/launch/worker_main.h"

namespace joist::cli {

int WorkerCommand(Arguments arguments) {
  return WorkerMain(std::move(arguments), {.registry = &AllBuiltIns()});
}

}  // namespace joist::cli
