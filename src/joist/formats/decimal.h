#pragma once

// A decimal travels as its exact text, in a string whose logical type is "decimal(10,2)".

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace joist::formats {

struct DecimalType {
  static constexpr int kMaxPrecision = 38;

  // Nullopt for another logical type, or a precision or scale out of range.
  static std::optional<DecimalType> FromLogical(std::string_view logical);
  std::string logical() const;

  // From and to the unscaled number in big-endian two's complement; nullopt where it does not fit.
  // A `size` of zero asks for the fewest bytes.
  std::optional<std::string> ToText(std::string_view bytes) const;
  std::optional<std::string> ToBytes(std::string_view text, std::size_t size) const;

  int precision = 0;
  int scale = 0;
};

}  // namespace joist::formats
