#pragma once

#include <cstdio>
#include <format>
#include <string>

#include "joist/base/format.h"

namespace joist::cli {

// Writes a result to standard output, at once, so that it stays in order with messages.
template <typename... Args>
void PrintLine(std::format_string<Args...> pattern, Args&&... arguments) {
  const std::string line = Formatted(pattern, std::forward<Args>(arguments)...) + '\n';
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
}

}  // namespace joist::cli
