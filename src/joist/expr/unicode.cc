#include "joist/expr/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "joist/expr/effort.h"

namespace joist::expr {
namespace {

bool IsContinuation(char c) { return (c & 0xC0) == 0x80; }

// Of text that is not empty. A character that is cut short ends there.
inline std::size_t SizeOfFirst(std::string_view text) {
  if (U8_IS_SINGLE(text[0])) return 1;
  std::size_t size = 1;
  const std::size_t most = 1 + U8_COUNT_TRAIL_BYTES(text[0]);
  while (size < std::min(most, text.size()) && IsContinuation(text[size])) ++size;
  return size;
}

UChar32 Icu(char32_t code) { return static_cast<UChar32>(code); }

std::string Mapped(const auto& map) {
  std::string result;
  icu::StringByteSink sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  map(sink, status);
  return result;
}

std::string ShiftAscii(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) c = c >= from && c < from + 26 ? static_cast<char>(c - from + to) : c;
  return result;
}

}  // namespace

bool IsAscii(std::string_view text) {
  Effort::SpendOnBytes(text.size());
  unsigned bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

std::size_t CountCharacters(std::string_view text) {
  if (IsAscii(text)) return text.size();
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  std::size_t count = 0;
  while (!text.empty()) {
    std::uint64_t word = kHighBits;
    if (text.size() >= sizeof word) std::memcpy(&word, text.data(), sizeof word);
    const bool is_ascii = (word & kHighBits) == 0;
    count += is_ascii ? sizeof word : 1;
    text.remove_prefix(is_ascii ? sizeof word : SizeOfFirst(text));
  }
  Effort::Spend(count);
  return count;
}

std::string_view TakeFirst(std::string_view& text) {
  Effort::Spend();
  const std::size_t size = SizeOfFirst(text);
  const std::string_view first = text.substr(0, size);
  text.remove_prefix(size);
  return first;
}

std::string_view TakeLast(std::string_view& text) {
  std::size_t size = 1;
  while (size < std::min<std::size_t>(4, text.size()) && IsContinuation(text[text.size() - size])) {
    ++size;
  }
  std::string_view tail = text.substr(text.size() - size);
  if (TakeFirst(tail).size() != size) size = 1;
  const std::string_view last = text.substr(text.size() - size);
  text.remove_suffix(size);
  return last;
}

std::string_view FirstCharacters(std::string_view text, std::size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) TakeFirst(rest);
  return text.substr(0, text.size() - rest.size());
}

std::size_t Search(std::string_view text, std::string_view part, bool from_end) {
  if (part.empty()) return from_end ? text.size() : 0;
  if (part.size() > text.size()) return std::string_view::npos;
  for (std::string_view starts = text.substr(0, text.size() - part.size() + 1);;) {
    const std::size_t found = from_end ? starts.rfind(part[0]) : starts.find(part[0]);
    if (found == std::string_view::npos) return Effort::SpendOnBytes(starts.size()), found;
    const std::size_t at = starts.data() + found - text.data();
    const std::size_t passed = from_end ? starts.size() - found : found + 1;
    Effort::SpendOnBytes(passed + part.size());
    if (text.substr(at).starts_with(part)) return at;
    from_end ? starts.remove_suffix(passed) : starts.remove_prefix(passed);
  }
}

char32_t CodeOf(std::string_view character) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(character.data());
  const auto size = static_cast<std::int32_t>(character.size());
  std::int32_t at = 0;
  UChar32 code = 0;
  U8_NEXT_OR_FFFD(bytes, at, size, code);  // NOLINT
  return static_cast<char32_t>(code);
}

void AppendCharacter(char32_t code, std::string& out) {
  std::array<std::uint8_t, 4> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);  // NOLINT
  out.append(bytes.begin(), bytes.begin() + size);
}

bool IsSpace(char32_t code) {
  if (code < 0x80) return (code >= 0x1C && code <= ' ') || (code >= '\t' && code <= '\r');
  return u_isUWhiteSpace(Icu(code)) != 0;
}
bool IsAlpha(char32_t code) { return u_isalpha(Icu(code)) != 0; }
bool IsDecimal(char32_t code) { return u_isdigit(Icu(code)) != 0; }
bool IsDigit(char32_t code) {
  return IsDecimal(code) || u_getIntPropertyValue(Icu(code), UCHAR_NUMERIC_TYPE) == U_NT_DIGIT;
}
bool IsNumeric(char32_t code) {
  return u_getIntPropertyValue(Icu(code), UCHAR_NUMERIC_TYPE) != U_NT_NONE;
}
bool IsLower(char32_t code) { return u_isULowercase(Icu(code)) != 0; }
bool IsUpper(char32_t code) { return u_isUUppercase(Icu(code)) != 0; }
bool IsCased(char32_t code) { return u_hasBinaryProperty(Icu(code), UCHAR_CASED) != 0; }
bool IsPrintable(char32_t code) {
  return code == ' ' || (U_GET_GC_MASK(Icu(code)) & (U_GC_C_MASK | U_GC_Z_MASK)) == 0;
}

std::string_view StripSpaces(std::string_view text) {
  for (auto rest = text; !rest.empty() && IsSpace(CodeOf(TakeFirst(rest)));) text = rest;
  for (auto rest = text; !rest.empty() && IsSpace(CodeOf(TakeLast(rest)));) text = rest;
  return text;
}

std::string Lower(std::string_view text) {
  if (IsAscii(text)) return ShiftAscii(text, 'A', 'a');
  return Mapped([&](auto& sink, auto& status) {
    icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, status);
  });
}

std::string Upper(std::string_view text) {
  if (IsAscii(text)) return ShiftAscii(text, 'a', 'A');
  return Mapped([&](auto& sink, auto& status) {
    icu::CaseMap::utf8ToUpper("", 0, text, sink, nullptr, status);
  });
}

std::string CaseFold(std::string_view text) {
  return Mapped(
      [&](auto& sink, auto& status) { icu::CaseMap::utf8Fold(0, text, sink, nullptr, status); });
}

std::string Title(std::string_view text, bool each_word) {
  // The lower case of a sigma depends on its neighbours, so the text is lowered as a whole.
  const std::string lowered = Lower(text);
  std::string result;
  bool starts = true;
  for (std::size_t at = 0; !text.empty();) {
    const std::string_view character = TakeFirst(text);
    const std::size_t size = Lower(character).size();
    if (!starts) {
      result.append(lowered, std::min(at, lowered.size()), size);
    } else if (IsAscii(character)) {
      result += Upper(character);
    } else {
      result += Mapped([&](auto& sink, auto& status) {
        icu::CaseMap::utf8ToTitle("", U_TITLECASE_WHOLE_STRING | U_TITLECASE_NO_BREAK_ADJUSTMENT,
                                  nullptr, character, sink, nullptr, status);
      });
    }
    at += size;
    starts = each_word && !IsCased(CodeOf(character));
  }
  return result;
}

std::string PlainDigits(std::string_view text) {
  std::string plain;
  // Unlike strip(), these keep the four separators below the space.
  if (text.find_first_of("\x1c\x1d\x1e\x1f") == std::string_view::npos) text = StripSpaces(text);
  for (bool after_digit = false; !text.empty();) {
    const std::string_view character = TakeFirst(text);
    const char32_t code = CodeOf(character);
    if (IsDecimal(code)) {
      plain += static_cast<char>('0' + u_charDigitValue(Icu(code)));
    } else if (code != '_' || !after_digit || text.empty() || !IsDecimal(CodeOf(text))) {
      plain += character;
    }
    after_digit = IsDecimal(code);
  }
  return plain;
}

}  // namespace joist::expr
