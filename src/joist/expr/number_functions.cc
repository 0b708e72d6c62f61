#include <array>
#include <cmath>
#include <cstdlib>

#include "joist/base/format.h"
#include "joist/expr/functions.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"

namespace joist::expr {
namespace {

constexpr auto kBool = Gives<Datum::kBool>;
constexpr auto kInt = Gives<Datum::kInt>;
constexpr auto kFloat = Gives<Datum::kFloat>;

FieldType SameNumber(ArgumentTypes types) {
  if (IsMixed(types[0])) return types[0];
  return ScalarType(KindOf(types[0]) == Datum::kFloat ? Datum::kFloat : Datum::kInt);
}

FieldType Rounded(ArgumentTypes types) {
  return types.size() == 1 || KindOf(types[1]) == Datum::kNone ? kInt(types) : SameNumber(types);
}

// An integer as it is, or a float by `round`.
Datum Whole(Datum value, double (*round)(double)) {
  if (value.is_integer()) return Datum::Int(value.integer());
  const double whole = round(value.number());
  if (std::isnan(whole)) Raise("ValueError", "cannot convert float NaN to integer");
  if (whole < -0x1p63 || whole >= 0x1p63) RaiseOverflow();
  return Datum::Int(static_cast<std::int64_t>(whole));
}

Datum ToInt(Arguments a, Arena& /*arena*/) {
  if (a[0].kind == Datum::kStr) return Datum::Int(ParseInt(a[0].text()));
  if (a[0].is_number()) return Whole(a[0], std::trunc);
  Raise("TypeError", Formatted("int() cannot take '{}'", TypeName(a[0].kind)));
}

Datum ToFloat(Arguments a, Arena& /*arena*/) {
  if (a[0].kind == Datum::kStr) return Datum::Float(ParseFloat(a[0].text()));
  if (a[0].is_number()) return Datum::Float(a[0].number());
  Raise("TypeError", Formatted("float() cannot take '{}'", TypeName(a[0].kind)));
}

Datum Abs(Arguments a, Arena& /*arena*/) {
  if (a[0].kind == Datum::kFloat) return Datum::Float(std::abs(a[0].number()));
  return Unary(a[0].integer() < 0 ? Op::kSubtract : Op::kAdd, a[0]);
}

Datum RoundInteger(std::int64_t value, std::int64_t places) {
  __int128_t unit = 1;
  for (std::int64_t i = std::max<std::int64_t>(places, -20); i < 0; ++i) unit *= 10;
  const __int128_t rest = (value % unit + unit) % unit;
  __int128_t result = value - rest;
  if (2 * rest > unit || (2 * rest == unit && result / unit % 2 != 0)) result += unit;
  if (result != static_cast<std::int64_t>(result)) RaiseOverflow();
  return Datum::Int(static_cast<std::int64_t>(result));
}

Datum Round(Arguments a, Arena& /*arena*/) {
  if (a.size() == 1 || a[1].is_none()) return Whole(a[0], std::nearbyint);
  const std::int64_t places = a[1].integer();
  if (a[0].is_integer()) return RoundInteger(a[0].integer(), places);
  const double value = a[0].number();
  if (!std::isfinite(value) || places > 323) return a[0];
  if (places >= 0) return Datum::Float(ParseFloat(FloatText(value, 'f', static_cast<int>(places))));
  // No larger power of ten is a double.
  if (places < -22) Raise("ValueError", "round() takes no fewer than -22 digits for a float");
  const double unit = std::pow(10.0, static_cast<double>(-places));
  return Datum::Float(std::copysign(value - std::remainder(value, unit), value));
}

// What C signals with a NaN or an infinity, Python raises.
Datum Checked(double argument, double result) {
  if (std::isnan(result) && !std::isnan(argument)) Raise("ValueError", "math domain error");
  if (std::isinf(result) && std::isfinite(argument)) {
    argument == 0 ? Raise("ValueError", "math domain error")
                  : Raise("OverflowError", "math range error");
  }
  return Datum::Float(result);
}

template <double (*kFunction)(double)>
Datum Math(Arguments a, Arena& /*arena*/) {
  return Checked(a[0].number(), kFunction(a[0].number()));
}

Datum Log(Arguments a, Arena& arena) {
  const Datum log = Math<std::log>(a, arena);
  return a.size() == 1 ? log : Binary(Op::kDivide, log, Math<std::log>(a.subspan(1), arena), arena);
}

Datum Log1p(Arguments a, Arena& arena) {
  if (a[0].number() == -1) Raise("ValueError", "math domain error");
  return Math<std::log1p>(a, arena);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"abs", "n", SameNumber, Abs},
    {"bool", "a", kBool, [](Arguments a, Arena&) { return Datum::Bool(Truth(a[0])); }},
    {"float", "a", kFloat, ToFloat},
    {"int", "a", kInt, ToInt},
    {"round", "n|I", Rounded, Round, "ndigits"},
    {"math.ceil", "n", kInt, [](Arguments a, Arena&) { return Whole(a[0], std::ceil); }},
    {"math.floor", "n", kInt, [](Arguments a, Arena&) { return Whole(a[0], std::floor); }},
    {"math.trunc", "n", kInt, [](Arguments a, Arena&) { return Whole(a[0], std::trunc); }},
    {"math.isfinite", "n", kBool,
     [](Arguments a, Arena&) { return Datum::Bool(std::isfinite(a[0].number())); }},
    {"math.isinf", "n", kBool,
     [](Arguments a, Arena&) { return Datum::Bool(std::isinf(a[0].number())); }},
    {"math.isnan", "n", kBool,
     [](Arguments a, Arena&) { return Datum::Bool(std::isnan(a[0].number())); }},
    {"math.cos", "n", kFloat, Math<std::cos>},
    {"math.exp", "n", kFloat, Math<std::exp>},
    {"math.fabs", "n", kFloat, Math<std::fabs>},
    {"math.log", "n|n", kFloat, Log},
    {"math.log10", "n", kFloat, Math<std::log10>},
    {"math.log1p", "n", kFloat, Log1p},
    {"math.log2", "n", kFloat, Math<std::log2>},
    {"math.sin", "n", kFloat, Math<std::sin>},
    {"math.sqrt", "n", kFloat, Math<std::sqrt>},
    {"math.tan", "n", kFloat, Math<std::tan>},
    {"math.tanh", "n", kFloat, Math<std::tanh>},
});

}  // namespace

std::span<const Function> NumberFunctions() { return kFunctions; }

}  // namespace joist::expr
