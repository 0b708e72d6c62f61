#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/operators.h"

namespace joist::expr {
namespace {

std::int64_t Narrow(__int128_t value) {
  if (value != static_cast<std::int64_t>(value)) RaiseOverflow();
  return static_cast<std::int64_t>(value);
}

[[noreturn]] void RaiseZero(const char* message) { Raise("ZeroDivisionError", message); }

std::uint64_t Magnitude(std::int64_t value) {
  return value < 0 ? -static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

// Rounded once, also where the operands have more bits than a double.
double Quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) RaiseZero("division by zero");
  if (a == 0 || (Magnitude(a) | Magnitude(b)) >> 53 == 0) {
    return static_cast<double>(a) / static_cast<double>(b);
  }
  const int shift = 64 + std::countl_zero(Magnitude(a));
  const __uint128_t scaled = static_cast<__uint128_t>(Magnitude(a)) << shift;
  const __uint128_t bits = scaled / Magnitude(b) | (scaled % Magnitude(b) != 0 ? 1 : 0);
  const double magnitude = std::ldexp(static_cast<double>(bits), -shift);
  return (a < 0) == (b < 0) ? magnitude : -magnitude;
}

std::int64_t Power(std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = Narrow(__int128_t{result} * base);
    if (exponent > 1) base = Narrow(__int128_t{base} * base);
  }
  return result;
}

double Power(double base, double exponent) {
  const bool finite = std::isfinite(base) && std::isfinite(exponent);
  if (finite && base == 0 && exponent < 0) RaiseZero("0.0 cannot be raised to a negative power");
  if (finite && base < 0 && exponent != std::floor(exponent)) {
    Raise("ValueError", "the power is a complex number");
  }
  const double result = std::pow(base, exponent);
  if (finite && std::isinf(result)) Raise("OverflowError", "the power is too large for a float");
  return result;
}

// The remainder has the sign of the divisor.
std::pair<double, double> DivideWithRest(double a, double b) {
  double rest = std::fmod(a, b);
  double quotient = (a - rest) / b;
  if (rest == 0) {
    rest = std::copysign(0.0, b);
  } else if ((b < 0) != (rest < 0)) {
    rest += b;
    quotient -= 1;
  }
  if (quotient == 0) return {std::copysign(0.0, a / b), rest};
  const double below = std::floor(quotient);
  return {quotient - below > 0.5 ? below + 1 : below, rest};
}

Datum OfFloats(Op op, double a, double b) {
  switch (op) {
    case Op::kAdd:
      return Datum::Float(a + b);
    case Op::kSubtract:
      return Datum::Float(a - b);
    case Op::kMultiply:
      return Datum::Float(a * b);
    case Op::kDivide:
      if (b == 0) RaiseZero("float division by zero");
      return Datum::Float(a / b);
    case Op::kFloorDivide:
      if (b == 0) RaiseZero("float floor division by zero");
      return Datum::Float(DivideWithRest(a, b).first);
    case Op::kModulo:
      if (b == 0) RaiseZero("float modulo");
      return Datum::Float(DivideWithRest(a, b).second);
    default:
      return Datum::Float(Power(a, b));
  }
}

Datum OfIntegers(Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Op::kAdd:
      return Datum::Int(Narrow(__int128_t{a} + b));
    case Op::kSubtract:
      return Datum::Int(Narrow(__int128_t{a} - b));
    case Op::kMultiply:
      return Datum::Int(Narrow(__int128_t{a} * b));
    case Op::kDivide:
      return Datum::Float(Quotient(a, b));
    case Op::kFloorDivide:
      if (b == 0) RaiseZero("integer division or modulo by zero");
      if (b == -1) return Datum::Int(Narrow(-__int128_t{a}));
      return Datum::Int(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
    case Op::kModulo: {
      if (b == 0) RaiseZero("integer modulo by zero");
      const std::int64_t rest = b == -1 ? 0 : a % b;
      return Datum::Int(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
    }
    case Op::kPower:
      if (b < 0) return OfFloats(op, static_cast<double>(a), static_cast<double>(b));
      return Datum::Int(Power(a, b));
    case Op::kBitAnd:
      return Datum::Int(a & b);
    case Op::kBitOr:
      return Datum::Int(a | b);
    case Op::kBitXor:
      return Datum::Int(a ^ b);
    default:
      if (b < 0) Raise("ValueError", "negative shift count");
      if (op == Op::kShiftRight) return Datum::Int(a >> std::min<std::int64_t>(b, 63));
      return Datum::Int(Narrow(__int128_t{a} << std::min<std::int64_t>(b, 64)));
  }
}

// `first` repeated, then `second`.
Datum Concatenate(Datum first, std::size_t times, Datum second, Arena& arena) {
  if (first.size == 0) times = 0;
  Arena::CheckSize(times, first.size);
  const auto fill = [&](auto out, auto head, auto tail) {
    auto at = out.begin();
    for (std::size_t i = 0; i < times; ++i) at = std::ranges::copy(head, at).out;
    std::ranges::copy(tail, at);
    return out;
  };
  const std::size_t size = times * first.size + second.size;
  if (!first.is_text()) {
    return Datum::Items(first.kind, fill(arena.Items(size), first.items(), second.items()));
  }
  return Datum::Text({fill(arena.Chars(size), first.text(), second.text()).data(), size},
                     first.kind);
}

bool Repeats(Datum value) { return value.is_text() || value.is_sequence(); }

}  // namespace

std::string_view Spelling(Op op) {
  constexpr std::array kSpellings = {"+",  "-", "*",  "/",  "//",     "%",  "**",    "&",
                                     "|",  "^", "<<", ">>", "~",      "==", "!=",    "<",
                                     "<=", ">", ">=", "in", "not in", "is", "is not"};
  return kSpellings[std::to_underlying(op)];
}

void RaiseOverflow() { Raise("OverflowError", "the integer does not fit in 64 bits"); }

Datum Unary(Op op, Datum value) {
  if (value.is_integer()) {
    if (op == Op::kInvert) return Datum::Int(~value.integer());
    return OfIntegers(op, 0, value.integer());
  }
  if (value.kind == Datum::kFloat && op != Op::kInvert) {
    return op == Op::kAdd ? value : Datum::Float(-value.number());
  }
  RaiseType(value,
            Formatted("bad operand type for unary {}: '{}'", Spelling(op), TypeName(value.kind)));
}

Datum Binary(Op op, Datum left, Datum right, Arena& arena) {
  if (left.is_integer() && right.is_integer()) {
    Datum result = OfIntegers(op, left.integer(), right.integer());
    const bool bitwise = op >= Op::kBitAnd && op <= Op::kBitXor;
    if (bitwise && left.kind == Datum::kBool) result.kind = right.kind;
    return result;
  }
  if (left.is_number() && right.is_number() && op <= Op::kPower) {
    return OfFloats(op, left.number(), right.number());
  }
  if (op == Op::kAdd && left.kind == right.kind && Repeats(left)) {
    return Concatenate(left, 1, right, arena);
  }
  if (op == Op::kMultiply && left.is_integer() && Repeats(right)) std::swap(left, right);
  if (op == Op::kMultiply && Repeats(left) && right.is_integer()) {
    return Concatenate(left, std::max<std::int64_t>(right.integer(), 0), {}, arena);
  }
  if (op == Op::kModulo && left.is_text()) {
    Raise("TypeError", "formatting with % is not supported; use an f-string or format()");
  }
  RaiseType(right.kind == Datum::kUndefined ? right : left,
            Formatted("unsupported operand type(s) for {}: '{}' and '{}'", Spelling(op),
                      TypeName(left.kind), TypeName(right.kind)));
}

}  // namespace joist::expr
