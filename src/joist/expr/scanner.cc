#include "joist/expr/scanner.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/setting_error.h"
#include "joist/expr/syntax.h"
#include "joist/expr/text.h"
#include "joist/expr/unicode.h"

namespace joist::expr {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

bool IsAsciiDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordByte(char c) {
  return IsAsciiDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0;
}

int BaseOf(std::string_view number) {
  if (number.size() < 2 || number[0] != '0') return 10;
  const int letter = number[1] | 0x20;
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

// Raises for what is not a number.
Datum NumberOf(std::string_view text) {
  if (const int base = BaseOf(text); base != 10) {
    std::string digits(text.substr(2));
    std::erase(digits, '_');
    std::int64_t value = 0;
    const auto [stop, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (error == std::errc::result_out_of_range) RaiseOverflow();
    return error == std::errc() && *stop == '\0' ? Datum::Int(value) : Datum::Int(ParseInt(text));
  }
  if (text.find_first_of(".eE") != std::string_view::npos) return Datum::Float(ParseFloat(text));
  const std::int64_t value = ParseInt(text);
  if (value != 0 && text[0] == '0') Raise("SyntaxError", "a number cannot start with 0");
  return Datum::Int(value);
}

}  // namespace

void Refuse(std::size_t offset, std::string message, std::string help) {
  throw SettingError({}, std::move(message), {.help = std::move(help)}, {.byte = offset});
}

std::size_t Scanner::Here() {
  while (true) {
    at_ = std::min(text_.size(), text_.find_first_not_of(" \t\r\n\f", at_));
    if (raw_rest().starts_with("\\\n")) {
      ++at_;
    } else if (raw_rest().starts_with('#')) {
      at_ = text_.find('\n', at_);
    } else {
      return at_;
    }
  }
}

bool Scanner::Sees(std::string_view token) {
  return IsWordByte(token[0]) ? PeekWord() == token : Rest().starts_with(token);
}

bool Scanner::Take(std::string_view token) {
  if (!Sees(token)) return false;
  at_ += token.size();
  return true;
}

void Scanner::Expect(std::string_view token) {
  if (!Take(token)) RefuseNext(Formatted("\"{}\"", token));
}

std::string_view Scanner::PeekWord() {
  const std::string_view rest = Rest();
  return {rest.begin(), std::ranges::find_if_not(rest, IsWordByte)};
}

std::string Scanner::TakeName() {
  const std::string_view word = PeekWord();
  if (word.empty() || IsAsciiDigit(word[0]) || std::ranges::contains(kKeywords, word)) {
    RefuseNext("a name");
  }
  at_ += word.size();
  return std::string(word);
}

std::optional<Datum> Scanner::TakeNumber() {
  const std::string_view rest = Rest();
  std::size_t size = rest.starts_with('.') ? 1 : 0;
  if (size >= rest.size() || !IsAsciiDigit(rest[size])) return std::nullopt;
  for (; size < rest.size(); ++size) {
    const bool in_exponent = (rest[size] == '+' || rest[size] == '-') &&
                             (rest[size - 1] | 0x20) == 'e' && BaseOf(rest) == 10;
    if (!IsWordByte(rest[size]) && rest[size] != '.' && !in_exponent) break;
  }
  try {
    const Datum number = NumberOf(rest.substr(0, size));
    at_ += size;
    return number;
  } catch (const Fault& fault) {
    Refuse(at_, fault.type != "ValueError" ? fault.message
                                           : Formatted("{} is not a number", rest.substr(0, size)));
  }
}

std::optional<Scanner::Quote> Scanner::TakeOpeningQuote() {
  const std::string prefix = Lower(PeekWord());
  constexpr std::array kPrefixes = {"", "r", "u", "b", "f", "rb", "br", "rf", "fr"};
  if (!std::ranges::contains(kPrefixes, prefix)) return std::nullopt;
  for (const std::string_view mark : {"'''", R"(""")", "'", "\""}) {
    if (!raw_rest().substr(prefix.size()).starts_with(mark)) continue;
    at_ += prefix.size() + mark.size();
    return Quote{mark, prefix.contains('r'), prefix.contains('b'), prefix.contains('f')};
  }
  return std::nullopt;
}

bool Scanner::TakeText(const Quote& quote, std::string& out) {
  for (const std::size_t start = at_;;) {
    const std::string_view rest = raw_rest();
    if (rest.empty() || (rest[0] == '\n' && quote.mark.size() == 1)) {
      Refuse(start - 1, "this string does not end");
    }
    if (rest.starts_with(quote.mark)) {
      at_ += quote.mark.size();
      return true;
    }
    if (rest[0] == '\\' && rest.size() > 1) {
      TakeEscape(quote, out);
      continue;
    }
    if (quote.formatted && (rest[0] == '{' || rest[0] == '}')) {
      ++at_;
      if (!raw_rest().starts_with(rest[0])) {
        if (rest[0] == '{') return false;
        Refuse(at_ - 1, "a single } in an f-string", "write it twice");
      }
    }
    if (quote.bytes && !IsAscii(rest.substr(0, 1))) Refuse(at_, "bytes must be written in ASCII");
    out += text_[at_++];
  }
}

void Scanner::TakeEscape(const Quote& quote, std::string& out) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv\n";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const std::size_t start = at_++;
  const char letter = text_[at_];
  const std::size_t simple = kLetters.find(letter);
  const bool octal = letter >= '0' && letter <= '7';
  const std::size_t hex = letter == 'x'   ? 2
                          : quote.bytes   ? 0
                          : letter == 'u' ? 4
                          : letter == 'U' ? 8
                                          : 0;
  if (letter == 'N' && !quote.raw && !quote.bytes) Refuse(start, "\\N{...} is not supported");
  if (quote.raw || (simple == std::string_view::npos && !octal && hex == 0)) {
    out += '\\';
    if (simple != std::string_view::npos) out += text_[at_++];
    return;
  }
  if (!octal) ++at_;
  if (simple != std::string_view::npos) {
    out += kMeanings.substr(simple, 1);
    return;
  }
  const std::string_view digits = raw_rest().substr(0, octal ? 3 : hex);
  std::uint32_t code = 0;
  const std::size_t size =
      std::from_chars(digits.begin(), digits.end(), code, octal ? 8 : 16).ptr - digits.begin();
  if (size < hex || code > (quote.bytes ? 0xFF : 0x10FFFF) || code >> 11 == 0x1B) {
    Refuse(start, "this escape is not a character");
  }
  at_ += size;
  quote.bytes ? out.push_back(static_cast<char>(code)) : AppendCharacter(code, out);
}

void Scanner::RefuseNext(std::string_view wanted) {
  const std::string_view word = PeekWord();
  const std::string_view next = word.empty() ? FirstCharacters(Rest(), 1) : word;
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kAdvice = {{
      {"=", "compare with =="},
      {"&", "write \"and\""},
      {"|", "write \"or\""},
      {"!", "write \"not\""},
      {"*", "unpacking is not supported"},
      {"lambda", "a lambda is supported only as a whole \"callable\""},
  }};
  const auto* advice =
      std::ranges::find(kAdvice, next, [](const auto& pair) { return pair.first; });
  Refuse(at_,
         next.empty() ? Formatted("the expression ends where {} should be", wanted)
                      : Formatted("found \"{}\" where {} should be", next, wanted),
         advice != kAdvice.end() ? advice->second : "");
}

}  // namespace joist::expr
