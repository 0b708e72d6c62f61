#pragma once

// The base-128 integers of Avro and Protocol Buffers.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>

namespace joist::formats {

static_assert(std::endian::native == std::endian::little, "floats and lengths are copied as is");

inline constexpr std::size_t kMaxVarintBytes = 10;

inline std::size_t VarintSize(std::uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

inline void AppendVarint(std::uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline void AppendZigzag(std::int64_t value, std::string& out) {
  AppendVarint((static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63),
               out);
}

template <typename T>
void AppendFixed(T value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Thrown for bytes that do not follow their format.
struct BadBytes : std::exception {
  explicit BadBytes(const char* reason) : reason(reason) {}
  const char* what() const noexcept override { return reason; }
  const char* reason;
};

// Takes values from the front of some bytes, and throws BadBytes rather than pass their end.
class ByteCursor {
 public:
  ByteCursor() = default;
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

  std::string_view Take(std::uint64_t count) {
    if (count > rest_.size()) throw BadBytes("a value runs past the end");
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(Take(1)[0]);
      value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw BadBytes("an integer is too long");
  }

  std::int64_t Zigzag() {
    const std::uint64_t value = Varint();
    return static_cast<std::int64_t>((value >> 1) ^ -(value & 1));
  }

  template <typename T>
  T Fixed() {
    T value;
    std::memcpy(&value, Take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace joist::formats
