#pragma once

// What the checks of worker options share.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/error.h"

namespace joist::dataflow {

using Warnings = std::vector<std::string>;

// "--FLAG VALUE is not valid", with the rule that it breaks and the nearest value that keeps it.
UsageError Invalid(std::string_view flag, std::string_view value, std::string rule,
                   std::string_view nearest);

// Throws Invalid for a value outside the inclusive range. `when` ends the rule's sentence.
void CheckRange(std::string_view flag, std::int64_t value, std::int64_t least, std::int64_t most,
                std::string_view when = "");

// Throws UsageError for anything but a whole number.
std::int64_t ParseNumber(std::string_view flag, std::string_view text);

// Whether `word` is one of the space-separated `words`.
bool IsOneOf(std::string_view word, std::string_view words);

}  // namespace joist::dataflow
