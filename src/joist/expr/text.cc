#include "joist/expr/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/operators.h"
#include "joist/expr/unicode.h"

namespace joist::expr {
namespace {

void AppendQuotedText(Datum value, std::string& out) {
  std::string_view text = value.text();
  const char quote = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  const bool bytes = value.kind == Datum::kBytes;
  if (bytes) out += 'b';
  out += quote;
  while (!text.empty()) {
    const std::string_view character = bytes ? text.substr(0, 1) : TakeFirst(text);
    if (bytes) text.remove_prefix(1);
    const std::uint32_t code = bytes ? static_cast<unsigned char>(character[0]) : CodeOf(character);
    if (const std::size_t named = std::string_view("\n\r\t\\").find(character[0]); named < 4) {
      out += {'\\', "nrt\\"[named]};
    } else if (character[0] == quote) {
      out += {'\\', quote};
    } else if (IsPrintable(code) && (!bytes || code < 0x80)) {
      out += character;
    } else {
      out += code < 0x100     ? Formatted("\\x{:02x}", code)
             : code < 0x10000 ? Formatted("\\u{:04x}", code)
                              : Formatted("\\U{:08x}", code);
    }
    Arena::CheckSize(out.size());
  }
  out += quote;
}

void AppendRepr(Datum value, std::string& out);

void AppendItems(Datum value, std::string& out) {
  const Descent descent;
  Effort::Spend(value.size);
  const bool is_row = value.kind == Datum::kRow;
  const std::string_view brackets = value.kind == Datum::kList   ? "[]"
                                    : value.kind == Datum::kDict ? "{}"
                                                                 : "()";
  if (is_row) out += "Row";
  out += brackets[0];
  for (std::size_t i = 0; i < value.size; ++i) {
    const bool is_value = !value.is_sequence() && i % 2 == 1;
    if (i > 0) out += !is_value ? ", " : is_row ? "=" : ": ";
    if (is_row && !is_value) {
      out += value.items()[i].text();
    } else {
      AppendRepr(value.items()[i], out);
    }
    Arena::CheckSize(out.size());
  }
  if (value.kind == Datum::kTuple && value.size == 1) out += ',';
  out += brackets[1];
}

void AppendRepr(Datum value, std::string& out) {
  switch (value.kind) {
    case Datum::kNone:
      out += "None";
      return;
    case Datum::kBool:
      out += value.integer() != 0 ? "True" : "False";
      return;
    case Datum::kInt:
      out += std::to_string(value.integer());
      return;
    case Datum::kFloat:
      out += FloatText(value.number());
      return;
    case Datum::kStr:
    case Datum::kBytes:
      return AppendQuotedText(value, out);
    case Datum::kUndefined:
      RaiseType(value, "");
    default:
      AppendItems(value, out);
  }
}

std::string Digits(double value, auto... style) {
  const std::size_t room = 340 + (0 + ... + static_cast<std::size_t>(style));
  std::string text(room, '\0');
  text.resize(std::to_chars(text.data(), text.data() + room, value, style...).ptr - text.data());
  return text;
}

// Without a "+", which from_chars does not take.
std::string_view Unsigned(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace

std::string Repr(Datum value) {
  std::string out;
  AppendRepr(value, out);
  return out;
}

std::string Str(Datum value) {
  return value.kind == Datum::kStr ? std::string(value.text()) : Repr(value);
}

std::int64_t ParseInt(std::string_view text) {
  const std::string plain = PlainDigits(text);
  const std::string_view digits = Unsigned(plain);
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (stop != digits.end() || error == std::errc::invalid_argument) {
    Raise("ValueError", "invalid literal for int() with base 10: " + Repr(Datum::Text(text)));
  }
  if (error != std::errc()) RaiseOverflow();
  return value;
}

double ParseFloat(std::string_view text) {
  const std::string plain = PlainDigits(text);
  const std::string_view digits = Unsigned(plain);
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (stop != digits.end() || error == std::errc::invalid_argument || digits.ends_with(')')) {
    Raise("ValueError", "could not convert string to float: " + Repr(Datum::Text(text)));
  }
  return error == std::errc() ? value : std::strtod(plain.c_str(), nullptr);
}

std::string FloatText(double value, int precision, int fixed_below) {
  if (!std::isfinite(value)) return FloatText(value, 'f', 0);
  const std::string scientific = precision > 0 ? FloatText(value, 'e', precision - 1)
                                               : Digits(value, std::chars_format::scientific);
  const std::size_t e = scientific.find('e');
  const auto exponent = static_cast<int>(ParseInt(std::string_view(scientific).substr(e + 1)));
  std::string digits = scientific.substr(0, e);
  std::erase_if(digits, [](char c) { return c == '.' || c == '-'; });
  while (digits.size() > 1 && digits.back() == '0') digits.pop_back();
  if (exponent < -4 || exponent >= fixed_below) {
    if (digits.size() > 1) digits.insert(1, ".");
    digits += scientific.substr(e);
  } else if (exponent < 0) {
    digits = "0." + std::string(-exponent - 1, '0') + digits;
  } else {
    digits.resize(std::max<std::size_t>(digits.size(), exponent + 2), '0');
    digits.insert(exponent + 1, ".");
  }
  return std::signbit(value) ? '-' + digits : digits;
}

std::string FloatText(double value, char style, int precision) {
  if (std::isnan(value)) return "nan";
  using enum std::chars_format;
  return Digits(value, style == 'f' ? fixed : style == 'e' ? scientific : general, precision);
}

}  // namespace joist::expr
