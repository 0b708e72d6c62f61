#include "joist/formats/decimal.h"

#include <algorithm>

#include "joist/base/format.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using Unscaled = unsigned __int128;

// Drops leading bytes that only repeat the sign.
std::string_view Shortest(std::string_view bytes) {
  while (bytes.size() > 1 && bytes[0] == ((bytes[1] & 0x80) != 0 ? '\xFF' : '\0')) {
    bytes.remove_prefix(1);
  }
  return bytes;
}

}  // namespace

std::optional<DecimalType> DecimalType::FromLogical(std::string_view logical) {
  constexpr std::string_view kOpening = "decimal(";
  if (!logical.starts_with(kOpening) || !logical.ends_with(')')) return std::nullopt;
  logical = logical.substr(kOpening.size(), logical.size() - kOpening.size() - 1);
  const std::size_t comma = logical.find(',');
  const int precision = ParseNumber<int>(logical.substr(0, comma)).value_or(0);
  const int scale = ParseNumber<int>(logical.substr(comma + 1)).value_or(-1);
  if (precision < 1 || precision > kMaxPrecision || scale < 0 || scale > precision) return {};
  return DecimalType{precision, scale};
}

std::string DecimalType::logical() const { return Formatted("decimal({},{})", precision, scale); }

std::optional<std::string> DecimalType::ToText(std::string_view bytes) const {
  bytes = Shortest(bytes);
  if (bytes.size() > sizeof(Unscaled)) return std::nullopt;
  const bool negative = !bytes.empty() && (bytes[0] & 0x80) != 0;
  Unscaled value = negative ? ~Unscaled{0} : 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  std::string text = Formatted("{:0{}}", negative ? -value : value, scale + 1);
  if (scale > 0) text.insert(text.size() - scale, ".");
  return negative ? "-" + text : text;
}

std::optional<std::string> DecimalType::ToBytes(std::string_view text, std::size_t size) const {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string fraction(text.substr(std::min(point + 1, text.size())));
  if (point == 0 || fraction.find_first_not_of('0', scale) != std::string::npos) return {};
  fraction.resize(scale, '0');
  std::string digits = std::string(text.substr(0, point)) + fraction;
  digits.erase(0, digits.find_first_not_of('0'));
  if (std::ssize(digits) > precision || digits.find_first_not_of("0123456789") != digits.npos) {
    return std::nullopt;
  }
  Unscaled value = 0;
  for (const char digit : digits) value = value * 10 + (digit - '0');
  if (negative) value = -value;
  std::string bytes;
  for (int shift = 120; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  bytes = std::string(Shortest(bytes));
  if (size == 0) return bytes;
  if (bytes.size() > size) return std::nullopt;
  return std::string(size - bytes.size(), (bytes[0] & 0x80) != 0 ? '\xFF' : '\0') + bytes;
}

}  // namespace joist::formats
