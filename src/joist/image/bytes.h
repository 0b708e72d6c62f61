#pragma once

// Integers as file formats store them.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace joist::image {

inline const std::uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

inline std::string_view Chars(const void* data, std::size_t size) {
  return {static_cast<const char*>(data), size};
}

// Gives nullopt if the integer does not lie wholly within `bytes`.
template <std::unsigned_integral T>
std::optional<T> ReadInteger(std::string_view bytes, std::size_t offset, std::endian order) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return order == std::endian::native ? value : std::byteswap(value);
}

template <std::unsigned_integral T>
std::string IntegerBytes(T value, std::endian order) {
  if (order != std::endian::native) value = std::byteswap(value);
  return std::string(Chars(&value, sizeof(T)));
}

inline std::string Little16(std::uint16_t value) {
  return IntegerBytes(value, std::endian::little);
}
inline std::string Little32(std::uint32_t value) {
  return IntegerBytes(value, std::endian::little);
}

}  // namespace joist::image
