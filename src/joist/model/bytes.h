#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "joist/model/schema.h"

namespace joist {

// A growing buffer that coders write to.
class ByteWriter {
 public:
  void Byte(std::uint8_t byte) { *Extend(1) = static_cast<char>(byte); }
  void Raw(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Extend(bytes.size()), bytes.data(), bytes.size());
  }
  void Varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) Byte(static_cast<std::uint8_t>(value | 0x80));
    Byte(static_cast<std::uint8_t>(value));
  }
  // The length as a varint, then the bytes.
  void Sized(std::string_view bytes) {
    Varint(bytes.size());
    Raw(bytes);
  }
  template <std::integral T>
  void BigEndian(T value) {
    if constexpr (std::endian::native == std::endian::little) value = std::byteswap(value);
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }

  // Adds `count` bytes for the caller to fill. Earlier pointers and views become invalid.
  char* Extend(std::size_t count) {
    if (count > capacity_ - size_) [[unlikely]]
      Reserve(size_ + count + capacity_ / 2 + 32);
    size_ += count;
    return data_.get() + size_ - count;
  }
  void Reserve(std::size_t capacity);
  void Clear() { size_ = 0; }

  std::string_view view() const { return {data_.get(), size_}; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }

  // The declared schema of the Rows written. Without one, each Row is marked with its own.
  Schema schema;
  // Makes equal values give equal bytes, as 0.0 and -0.0 otherwise would not.
  bool is_key = false;

 private:
  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// Reads what a ByteWriter wrote, without copying. Throws Error when the bytes end too soon.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes, Schema row_schema = {})
      : schema(row_schema), rest_(bytes) {}

  std::string_view Raw(std::size_t count) {
    if (count > rest_.size()) [[unlikely]]
      ThrowDamaged();
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }
  std::uint8_t Byte() { return static_cast<std::uint8_t>(Raw(1)[0]); }
  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = Byte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    ThrowDamaged();
  }
  std::string_view Sized() { return Raw(Varint()); }
  template <std::integral T>
  T BigEndian() {
    T value;
    std::memcpy(&value, Raw(sizeof value).data(), sizeof value);
    return std::endian::native == std::endian::little ? std::byteswap(value) : value;
  }

  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }
  [[noreturn]] static void ThrowDamaged();

  Schema schema;  // As the writer had it.

 private:
  std::string_view rest_;
};

}  // namespace joist
