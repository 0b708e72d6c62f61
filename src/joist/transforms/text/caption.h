#pragma once

#include <string>
#include <string_view>

namespace joist {

// Cleans a UTF-8 caption. In order: lower-cases it by Unicode's rules; deletes "http" with the
// non-spaces after it; turns each run of white space into one space, and each of ()[].,|:;?!=+~-/{}
// into a comma; trims spaces and commas from both ends.
std::string CleanCaption(std::string_view caption);

}  // namespace joist
