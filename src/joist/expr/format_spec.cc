// Python's format specification: [[fill]align][sign][0][width][grouping][.precision][type].

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "joist/base/format.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/expr/unicode.h"

namespace joist::expr {
namespace {

constexpr int kWidest = 100'000;

struct Spec {
  std::string_view fill;
  char align = 0;
  char sign = 0;
  bool zero = false;
  int width = 0;
  char grouping = 0;
  int precision = -1;
  char type = 0;
};

char TakeOneOf(std::string_view& text, std::string_view characters) {
  if (text.empty() || !characters.contains(text[0])) return 0;
  return TakeFirst(text)[0];
}

int TakeCount(std::string_view& text, int fallback) {
  if (text.empty() || text[0] < '0' || text[0] > '9') return fallback;
  int count = kWidest + 1;
  text = {std::from_chars(text.begin(), text.end(), count).ptr, text.end()};
  return count;
}

std::optional<Spec> ParseSpec(std::string_view text) {
  Spec spec;
  if (std::string_view rest = text; !rest.empty()) {
    const std::string_view fill = TakeFirst(rest);
    spec.align = TakeOneOf(rest, "<>^=");
    if (spec.align != 0) {
      spec.fill = fill;
      text = rest;
    } else {
      spec.align = TakeOneOf(text, "<>^=");
    }
  }
  spec.sign = TakeOneOf(text, "+- ");
  spec.zero = spec.fill.empty() && TakeOneOf(text, "0") != 0;
  if (spec.fill.empty()) spec.fill = spec.zero ? "0" : " ";
  spec.width = TakeCount(text, 0);
  spec.grouping = TakeOneOf(text, ",_");
  if (TakeOneOf(text, ".") != 0) spec.precision = TakeCount(text, kWidest + 1);
  spec.type = TakeOneOf(text, "sdboxXeEfFgG%");
  if (!text.empty() || std::max(spec.width, spec.precision) > kWidest) return std::nullopt;
  return spec;
}

std::string Pad(const Spec& spec, char align, const std::string& sign, std::string_view body) {
  const auto size = static_cast<int>(sign.size() + CountCharacters(body));
  const int missing = std::max(0, spec.width - size);
  const int before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  std::string out = align == '=' ? sign : "";
  for (int i = 0; i < before; ++i) out += spec.fill;
  if (align != '=') out += sign;
  out += body;
  for (int i = before; i < missing; ++i) out += spec.fill;
  return out;
}

// Separates the first `digits` characters into groups, with zeros in front up to `width`.
std::string Group(const std::string& body, std::size_t digits, char separator, std::size_t every,
                  int width) {
  std::string grouped(body.rbegin(), body.rend() - static_cast<std::ptrdiff_t>(digits));
  for (std::size_t i = 0; i < digits || std::ssize(grouped) < width; ++i) {
    if (i > 0 && i % every == 0) grouped += separator;
    grouped += i < digits ? body[digits - 1 - i] : '0';
  }
  std::ranges::reverse(grouped);
  return grouped;
}

std::string FloatBody(double value, const Spec& spec) {
  const int precision = spec.precision < 0 ? 6 : spec.precision;
  if (spec.type == '%') return FloatText(value * 100, 'f', precision) + '%';
  if (spec.type != 0) return FloatText(value, static_cast<char>(spec.type | 0x20), precision);
  if (spec.precision < 0) return FloatText(value);
  return FloatText(value, std::max(precision, 1), std::max(precision, 1) - 1);
}

std::optional<std::string> FormatNumber(Datum value, const Spec& spec) {
  const bool radix = std::string_view("boxX").contains(spec.type);
  const bool whole = radix || spec.type == 'd' || (spec.type == 0 && value.is_integer());
  if (spec.type == 's' || (radix && spec.grouping == ',')) return std::nullopt;
  if (whole && (!value.is_integer() || spec.precision >= 0)) return std::nullopt;
  std::string body;
  if (whole) {
    std::array<char, 66> digits{};
    const int base = !radix ? 10 : spec.type == 'b' ? 2 : spec.type == 'o' ? 8 : 16;
    body.assign(digits.data(),
                std::to_chars(digits.begin(), digits.end(), value.integer(), base).ptr);
  } else {
    body = FloatBody(value.number(), spec);
  }
  if (spec.type >= 'A' && spec.type <= 'Z') body = Upper(body);

  std::string sign = spec.sign == '+' || spec.sign == ' ' ? std::string(1, spec.sign) : "";
  if (body.starts_with('-')) {
    sign = "-";
    body.erase(0, 1);
  }
  const char align = spec.align != 0 ? spec.align : spec.zero ? '=' : '>';
  const std::size_t digits =
      whole ? body.size() : std::min(body.size(), body.find_first_not_of("0123456789"));
  if (spec.grouping != 0 && digits > 0) {
    const int width = align == '=' && spec.fill == "0" ? spec.width - std::ssize(sign) : 0;
    body = Group(body, digits, spec.grouping, radix ? 4 : 3, width);
  }
  return Pad(spec, align, sign, body);
}

std::optional<std::string> FormatText(std::string_view text, const Spec& spec) {
  if ((spec.type != 0 && spec.type != 's') || spec.sign != 0 || spec.grouping != 0 ||
      spec.align == '=') {
    return std::nullopt;
  }
  if (spec.precision >= 0) text = FirstCharacters(text, spec.precision);
  return Pad(spec, spec.align != 0 ? spec.align : '<', "", text);
}

}  // namespace

bool IsFormatSpec(std::string_view spec) { return ParseSpec(spec).has_value(); }

std::string Format(Datum value, std::string_view spec) {
  if (spec.empty()) return Str(value);
  if (!value.is_number() && value.kind != Datum::kStr) {
    RaiseType(value,
              Formatted("unsupported format string passed to {}.__format__", TypeName(value.kind)));
  }
  const auto text = ParseSpec(spec).and_then([&](const Spec& parsed) {
    return value.is_number() ? FormatNumber(value, parsed) : FormatText(value.text(), parsed);
  });
  if (text) return *text;
  Raise("ValueError", Formatted("the format '{}' is not supported for an object of type '{}'", spec,
                                TypeName(value.kind)));
}

}  // namespace joist::expr
