#pragma once

#include <format>
#include <string>
#include <string_view>

namespace joist {

std::string FormattedFrom(std::string_view pattern, std::format_args arguments);

// std::format, compiled once. Calling that directly adds seconds to the build of each source file.
template <typename... Args>
std::string Formatted(std::format_string<Args...> pattern, Args&&... arguments) {
  return FormattedFrom(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace joist
