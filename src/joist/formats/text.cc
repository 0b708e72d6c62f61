#include "joist/formats/text.h"

#include <simdjson.h>
#include <cstdint>
#include <cstring>

namespace joist::formats {

namespace {

template <typename Word>
std::uint64_t Load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  // Short ASCII, the usual case, is quicker to check than the SIMD validator is to start. Words
  // that overlap cover a range of lengths with no branch on them.
  const char* const data = text.data();
  const std::size_t size = text.size();
  std::uint64_t bits = 0;
  if (size - 4 <= 12) {
    const std::size_t last = size - 4;
    const std::size_t third = (last + 1) / 3;
    for (const std::size_t at : {std::size_t{0}, third, last - third, last}) {
      bits |= Load<std::uint32_t>(data + at);
    }
  } else if (size < 4) {
    for (const char c : text) bits |= static_cast<std::uint8_t>(c);
  } else if (size <= 32) {
    for (const std::size_t at : {std::size_t{0}, std::size_t{8}, size - 16, size - 8}) {
      bits |= Load<std::uint64_t>(data + at);
    }
  } else {
    return simdjson::validate_utf8(text);
  }
  return (bits & 0x8080808080808080) == 0 || simdjson::validate_utf8(text);
}

}  // namespace joist::formats
