#pragma once

#include <span>
#include <string_view>

#include "joist/cli/commands.h"

namespace joist::cli {

struct Command {
  std::string_view name;
  int (*run)(Arguments);
  std::string_view summary;
};

// Runs the command that the first argument names, or for --help lists them all, in the form that
// the shell completions read. `typed` is what comes before, such as "joist component".
int Dispatch(std::string_view typed, std::string_view description,
             std::span<const Command> commands, const Arguments& arguments);

}  // namespace joist::cli
