#pragma once

// Python's operators. Each raises Fault where Python raises, and OverflowError for an integer
// beyond 64 bits. No operand may be a Datum::kHeld.

#include <cstdint>
#include <span>
#include <string_view>

#include "joist/expr/arena.h"

namespace joist::expr {

enum class Op : std::uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  kInvert,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
  kIs,
  kIsNot,
};

std::string_view Spelling(Op op);
// Such as "int" or "NoneType".
std::string_view TypeName(Datum::Kind kind);
[[noreturn]] void RaiseOverflow();
// Raises TypeError with this message, or for a Datum::kUndefined says that it is undefined.
[[noreturn]] void RaiseType(Datum culprit, std::string message);

// kAdd, kSubtract or kInvert.
Datum Unary(Op op, Datum value);
Datum Binary(Op op, Datum left, Datum right, Arena& arena);
bool Compare(Op op, Datum left, Datum right);

bool TruthOfOther(Datum value);
inline bool Truth(Datum value) {
  return value.is_integer() ? value.integer() != 0 : TruthOfOther(value);
}

std::int64_t Length(Datum value);
// What a loop over it sees.
std::span<const Datum> Iterate(Datum value, Arena& arena);
// The value for a key of a dict, or for a name of a row. Null if there is none.
const Datum* Lookup(Datum map, Datum key);
// A dict of keys and values in turn. Of equal keys the first stays, with the last value.
Datum MakeDict(std::span<const Datum> items, Arena& arena);
Datum Index(Datum value, Datum index);
Datum Slice(Datum value, Datum start, Datum stop, Datum step, Arena& arena);

}  // namespace joist::expr
