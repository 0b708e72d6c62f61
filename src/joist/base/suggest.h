#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace joist {

// Help for a name that is not among `names`: `did you mean "Filter"?` when one is close, and else
// a list of them.
std::string Suggest(std::string_view name, std::span<const std::string> names);

// The same for any range of strings.
template <typename Names>
std::string Suggest(std::string_view name, const Names& names) {
  const std::vector<std::string> list(names.begin(), names.end());
  return Suggest(name, std::span<const std::string>(list));
}

}  // namespace joist
