#include "joist/formats/text.h"

#include <simdjson.h>

namespace joist::formats {

bool IsUtf8(std::string_view text) {
  // Short ASCII, the usual case, is quicker to check than the SIMD validator is to start.
  constexpr std::size_t kShort = 24;
  if (text.size() <= kShort) {
    char all = 0;
    for (const char c : text) all |= c;
    if ((all & 0x80) == 0) return true;
  }
  return simdjson::validate_utf8(text);
}

}  // namespace joist::formats
