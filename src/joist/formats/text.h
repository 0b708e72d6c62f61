#pragma once

// Small helpers on text that the formats share.

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace joist::formats {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text;
}

bool IsUtf8(std::string_view text);

inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

// What follows the last dot of a file's name, in lower case.
inline std::string ExtensionOf(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] == '/' ? "" : AsciiLower(path.substr(dot + 1));
}

// The start of a value, short enough for a message.
inline std::string Excerpt(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 60);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return std::string(text.substr(0, size)) + (size < text.size() ? "..." : "");
}

// Overwrites a string with text that lies outside it. Unlike assign(), this is inlined.
inline void Overwrite(std::string& target, std::string_view text) {
  if (text.size() > target.capacity()) target.clear();
  target.resize_and_overwrite(text.size(), [text](char* data, std::size_t) {
    std::copy(text.begin(), text.end(), data);
    return text.size();
  });
}

// The number that all of `text` spells.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

template <typename T>
void AppendNumber(T value, std::string& out) {
  char digits[32];
  out.append(digits, std::to_chars(digits, digits + sizeof digits, value).ptr - digits);
}

}  // namespace joist::formats
