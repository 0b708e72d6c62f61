#include "joist/cli/dispatch.h"

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/cli/output.h"

namespace joist::cli {

int Dispatch(std::string_view typed, std::string_view description,
             std::span<const Command> commands, const Arguments& arguments) {
  const Error::Details see_help{.help = Formatted("see {} --help", typed)};
  if (arguments.empty()) throw UsageError("a command is needed", see_help);
  const std::string& name = arguments.front();
  for (const Command& command : commands) {
    if (command.name == name) return command.run({arguments.begin() + 1, arguments.end()});
  }
  if (name != "--help" && name != "-h") {
    throw UsageError(Formatted("there is no command \"{}\"", name), see_help);
  }
  PrintLine("{}\n\nusage: {} COMMAND [--help]\n", description, typed);
  for (const Command& command : commands) PrintLine("  {:<19}{}", command.name, command.summary);
  return 0;
}

}  // namespace joist::cli
