#pragma once

// Text as Python sees it: code points. A byte that is not valid UTF-8 counts as one by itself.

#include <cstddef>
#include <string>
#include <string_view>

namespace joist::expr {

bool IsAscii(std::string_view text);
std::size_t CountCharacters(std::string_view text);

// These remove one character from text that is not empty, and give its bytes.
std::string_view TakeFirst(std::string_view& text);
std::string_view TakeLast(std::string_view& text);
// The first `count` characters, or all.
std::string_view FirstCharacters(std::string_view text, std::size_t count);

// The byte at which `part` first or last starts, or npos. Unlike find(), this counts as Effort.
std::size_t Search(std::string_view text, std::string_view part, bool from_end = false);
// U+FFFD for a stray byte.
char32_t CodeOf(std::string_view character);
void AppendCharacter(char32_t code, std::string& out);

// As Python's methods of the same names.
bool IsSpace(char32_t code);
bool IsAlpha(char32_t code);
bool IsDecimal(char32_t code);
bool IsDigit(char32_t code);
bool IsNumeric(char32_t code);
bool IsLower(char32_t code);
bool IsUpper(char32_t code);
bool IsCased(char32_t code);
bool IsPrintable(char32_t code);
std::string_view StripSpaces(std::string_view text);
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
std::string CaseFold(std::string_view text);
// With `each_word`, as str.title; else as str.capitalize.
std::string Title(std::string_view text, bool each_word);

// Text for int() and float(): stripped, with ASCII digits, and with no "_" between two digits.
std::string PlainDigits(std::string_view text);

}  // namespace joist::expr
