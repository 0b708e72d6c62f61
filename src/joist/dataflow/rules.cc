#include "joist/dataflow/rules.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"

namespace joist::dataflow {

UsageError Invalid(std::string_view flag, std::string_view value, std::string rule,
                   std::string_view nearest) {
  return UsageError(
      Formatted("--{} {} is not valid", flag, value),
      {.cause = std::move(rule), .help = Formatted("the nearest valid value is {}", nearest)});
}

void CheckRange(std::string_view flag, std::int64_t value, std::int64_t least, std::int64_t most,
                std::string_view when) {
  if (value >= least && value <= most) return;
  throw Invalid(flag, std::to_string(value),
                Formatted("it must be from {} to {}{}{}", FormatCount(least), FormatCount(most),
                          when.empty() ? "" : " ", when),
                std::to_string(std::clamp(value, least, most)));
}

std::int64_t ParseNumber(std::string_view flag, std::string_view text) {
  if (std::int64_t number = 0; absl::SimpleAtoi(text, &number)) return number;
  throw UsageError(Formatted("--{} takes a whole number with no unit, not \"{}\"", flag, text));
}

bool IsOneOf(std::string_view word, std::string_view words) {
  return !word.empty() && Formatted(" {} ", words).contains(Formatted(" {} ", word));
}

}  // namespace joist::dataflow
