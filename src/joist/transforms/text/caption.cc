#include "joist/transforms/text/caption.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <array>
#include <cstdint>

#include "joist/base/error.h"

namespace joist {
namespace {

constexpr std::string_view kPunctuation = "()[].,|:;?!=+~-/{}";
constexpr std::string_view kLinkStart = "http";

constexpr auto kIsPunctuation = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : kPunctuation) table[c] = true;
  return table;
}();

std::string LowerCase(std::string_view text) {
  std::string lower;
  icu::StringByteSink sink(&lower, static_cast<std::int32_t>(text.size()));
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower(/*locale=*/"", /*options=*/0, text, sink, nullptr, status);
  if (U_FAILURE(status)) throw Error("cannot lower-case a caption", {.cause = u_errorName(status)});
  return lower;
}

// The bytes in the white space character that `text` starts with, or 0. As in Python, the four
// ASCII separators count.
std::size_t SpaceLength(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  // Beyond ASCII, white space starts with one of four bytes.
  if (bytes[0] > ' ' && bytes[0] != 0xC2 && (bytes[0] < 0xE1 || bytes[0] > 0xE3)) return 0;
  if (bytes[0] == ' ') return 1;
  std::size_t length = 0;
  UChar32 c = 0;
  U8_NEXT(bytes, length, text.size(), c);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro
  return u_isUWhiteSpace(c) || (c >= 0x1c && c <= 0x1f) ? length : 0;
}

bool StartsWithLink(std::string_view text) {
  return text.starts_with(kLinkStart) && text.size() > kLinkStart.size() &&
         SpaceLength(text.substr(kLinkStart.size())) == 0;
}

}  // namespace

std::string CleanCaption(std::string_view caption) {
  const std::string lower = LowerCase(caption);
  std::string clean;
  clean.reserve(lower.size());
  bool in_link = false;
  for (std::string_view rest = lower; !rest.empty();) {
    if (const std::size_t length = SpaceLength(rest); length > 0) {
      if (!clean.ends_with(' ')) clean += ' ';
      in_link = false;
      rest.remove_prefix(length);
      continue;
    }
    in_link = in_link || StartsWithLink(rest);
    if (!in_link) clean += kIsPunctuation[static_cast<unsigned char>(rest[0])] ? ',' : rest[0];
    rest.remove_prefix(1);
  }
  clean.erase(clean.find_last_not_of(" ,") + 1);
  clean.erase(0, clean.find_first_not_of(" ,"));
  return clean;
}

}  // namespace joist
