#include "joist/cli/dispatch.h"

#include <cstdio>
#include <ranges>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/cli/output.h"

namespace joist::cli {
namespace {

// A result that could not be printed, as on a full disk, is no success.
int CheckOutput(int status) {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  throw Error("cannot write to standard output");
}

}  // namespace

int Dispatch(std::string_view typed, std::string_view description,
             std::span<const Command> commands, const Arguments& arguments) {
  const auto names = std::views::transform(commands, &Command::name);
  if (arguments.empty()) throw UsageError("a command is needed", {.help = Suggest("", names)});
  const std::string& name = arguments.front();
  if (name == "help") {
    Arguments asked(arguments.begin() + 1, arguments.end());
    asked.emplace_back("--help");
    return Dispatch(typed, description, commands, asked);
  }
  for (const Command& command : commands) {
    if (command.name != name) continue;
    return CheckOutput(command.run({arguments.begin() + 1, arguments.end()}));
  }
  if (name != "--help" && name != "-h") {
    throw UsageError(Formatted("there is no command \"{}\"", name),
                     {.help = name.starts_with('-')
                                  ? Formatted("flags come after the command; see {} --help", typed)
                                  : Suggest(name, names)});
  }
  PrintLine("{}\n\nusage: {} COMMAND [--help]\n", description, typed);
  for (const Command& command : commands) PrintLine("  {:<19}{}", command.name, command.summary);
  return CheckOutput(0);
}

}  // namespace joist::cli
