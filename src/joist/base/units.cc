#include "joist/base/units.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist {

std::uint64_t ParseBytes(std::string_view text) {
  double number = -1;
  const char* const end = text.data() + text.size();
  const char* const rest = std::from_chars(text.data(), end, number).ptr;
  std::string unit;
  for (const char c : std::string_view(rest, end)) {
    if (c != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool matches = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (matches && number >= 0 && number < 0x1p63) return static_cast<std::uint64_t>(number);
    number *= 1024;
  }
  throw UsageError(Formatted("\"{}\" is not a size", text),
                   {.help = "write a number and a unit, such as 512MB or 4GB"});
}

std::string FormatBytes(std::uint64_t bytes) {
  if (bytes < kKiB) return Formatted("{} B", bytes);
  constexpr std::array kUnits = {"KB", "MB", "GB", "TB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return Formatted("{:.{}f} {}", value, value == std::floor(value) ? 0 : 1, kUnits[unit]);
}

std::string FormatCount(std::int64_t count) {
  std::string text = std::to_string(count);
  for (auto at = std::ssize(text) - 3; at > (count < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string CountOf(std::int64_t count, std::string_view noun) {
  return Formatted("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

std::string FormatDuration(double seconds) {
  if (seconds < 10) return Formatted("{:.2f} s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 60) return Formatted("{} s", whole);
  if (whole < 3600) return Formatted("{} min {} s", whole / 60, whole % 60);
  return Formatted("{} h {} min", whole / 3600, whole % 3600 / 60);
}

}  // namespace joist
