// The `joist` command: finds the subcommand.

#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/version.h"
#include "joist/cli/commands.h"
#include "joist/cli/output.h"
#include "joist/launch/main.h"

namespace joist::cli {
namespace {

struct Command {
  std::string_view name;
  int (*run)(Arguments);
  std::string_view summary;
};

constexpr std::array kCommands = {
    Command{"images", ImagesCommand, "Turn manifests of image URLs and captions into shards"},
    Command{"inspect", InspectCommand, "Show what a dataset holds, and verify it"},
};

void PrintHelp() {
  PrintLine("Joist prepares ML datasets.\n\nusage: joist COMMAND [--help]\n");
  for (const Command& command : kCommands) PrintLine("  {:<19}{}", command.name, command.summary);
  PrintLine("  {:<19}{}", "--version", "Print the version");
}

int Run(const Arguments& arguments) {
  if (arguments.empty()) throw UsageError("a command is needed", {.help = "see joist --help"});
  const std::string& name = arguments.front();
  for (const Command& command : kCommands) {
    if (command.name == name) return command.run({arguments.begin() + 1, arguments.end()});
  }
  if (name == "--help" || name == "-h") {
    PrintHelp();
  } else if (name == "--version") {
    PrintLine("joist {}", Version());
  } else {
    throw UsageError(Formatted("there is no command \"{}\"", name), {.help = "see joist --help"});
  }
  return 0;
}

}  // namespace
}  // namespace joist::cli

int main(int argc, char** argv) {
  // A running job handles Ctrl-C itself. Before and after one, there is nothing to tidy.
  std::signal(SIGINT, [](int /*signal*/) { _exit(130); });
  // So that passing a limit on file size is a failed write, with its message.
  std::signal(SIGXFSZ, SIG_IGN);
  return joist::RunProgram([&] { return joist::cli::Run({argv + 1, argv + argc}); });
}
