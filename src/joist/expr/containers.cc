// Comparing values, and reaching into text, lists and dicts.

#include <algorithm>
#include <array>
#include <compare>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/expr/unicode.h"
#include "joist/expr/values.h"

namespace joist::expr {
namespace {

// A long double holds every int64 and every double exactly.
std::partial_ordering OrderOfNumbers(Datum a, Datum b) {
  if (a.is_integer() && b.is_integer()) return a.integer() <=> b.integer();
  const auto exact = [](Datum d) -> long double {
    if (d.is_integer()) return static_cast<long double>(d.integer());
    return d.number();
  };
  return exact(a) <=> exact(b);
}

bool Equal(Datum a, Datum b) {
  Effort::Spend();
  if (a.is_number() && b.is_number()) return OrderOfNumbers(a, b) == 0;
  if (a.kind == Datum::kUndefined) RaiseType(a, "");
  if (b.kind == Datum::kUndefined) RaiseType(b, "");
  if (a.kind != b.kind || a.size != b.size) return false;
  if (a.is_none()) return true;
  if (a.is_text()) return Effort::SpendOnBytes(a.size), a.text() == b.text();
  const Descent descent;
  if (a.kind != Datum::kDict) return std::ranges::equal(a.items(), b.items(), Equal);
  for (std::size_t i = 0; i < a.size; i += 2) {
    const Datum* other = Lookup(b, a.items()[i]);
    if (other == nullptr || !Equal(a.items()[i + 1], *other)) return false;
  }
  return true;
}

std::partial_ordering Order(Op op, Datum a, Datum b) {
  if (a.is_number() && b.is_number()) return OrderOfNumbers(a, b);
  if (a.kind == b.kind && a.is_text()) {
    Effort::SpendOnBytes(std::min(a.size, b.size));
    return a.text() <=> b.text();
  }
  if (a.kind == b.kind && a.is_sequence()) {
    const Descent descent;
    const auto [left, right] = std::ranges::mismatch(a.items(), b.items(), Equal);
    if (left == a.items().end() || right == b.items().end()) return a.size <=> b.size;
    return Order(op, *left, *right);
  }
  RaiseType(b.kind == Datum::kUndefined ? b : a,
            Formatted("'{}' not supported between instances of '{}' and '{}'", Spelling(op),
                      TypeName(a.kind), TypeName(b.kind)));
}

void CheckHashable(Datum key) {
  if (key.kind <= Datum::kBytes) return;
  if (key.kind != Datum::kTuple)
    RaiseType(key, Formatted("unhashable type: '{}'", TypeName(key.kind)));
  const Descent descent;
  Effort::Spend(key.size);
  std::ranges::for_each(key.items(), CheckHashable);
}

// Keys that Python takes for equal give the same bytes: 1, 1.0 and True, also within a tuple.
void EncodeKey(Datum key, ByteWriter& out) {
  if (key.kind != Datum::kTuple) {
    Effort::SpendOnBytes(key.size);
    EncodeDatum(key.kind == Datum::kBool ? Datum::Int(key.integer()) : key, out);
    return Arena::CheckSize(out.size());
  }
  out.Byte(Datum::kTuple);
  out.Varint(key.size);
  for (const Datum item : key.items()) EncodeKey(item, out);
}

bool Contains(Datum whole, Datum part) {
  if (whole.is_sequence()) {
    return std::ranges::any_of(whole.items(), [&](Datum item) { return Equal(item, part); });
  }
  if (whole.kind == Datum::kDict) return Lookup(whole, part) != nullptr;
  if (!whole.is_text()) {
    RaiseType(whole, Formatted("argument of type '{}' is not iterable", TypeName(whole.kind)));
  }
  if (part.kind == whole.kind) return Search(whole.text(), part.text()) != std::string_view::npos;
  RaiseType(part, Formatted("'in <{0}>' requires {0} as left operand, not {1}",
                            whole.kind == Datum::kStr ? "string" : "bytes", TypeName(part.kind)));
}

[[noreturn]] void RaiseNotSubscriptable(Datum value) {
  RaiseType(value, Formatted("'{}' object is not subscriptable", TypeName(value.kind)));
}

struct Stride {
  std::int64_t start;
  std::int64_t step;
  std::size_t count;
};

Stride Resolve(std::int64_t size, Datum start, Datum stop, Datum step) {
  for (const Datum bound : {start, stop, step}) {
    if (!bound.is_none() && !bound.is_integer()) {
      RaiseType(bound, "slice indices must be integers or None");
    }
  }
  const std::int64_t by = step.is_none() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (by == 0) Raise("ValueError", "slice step cannot be zero");
  const std::int64_t low = by < 0 ? -1 : 0;
  const auto place = [&](Datum bound, bool high) {
    if (bound.is_none()) return high ? size + low : low;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? size : 0), low, size + low);
  };
  const std::int64_t from = place(start, by < 0);
  const std::int64_t count = (place(stop, by > 0) - from + by + (by < 0 ? 1 : -1)) / by;
  return {count > 0 ? from : 0, by, static_cast<std::size_t>(std::max<std::int64_t>(count, 0))};
}

}  // namespace

std::string_view TypeName(Datum::Kind kind) {
  constexpr std::array kNames = {"NoneType", "bool",  "int",  "float", "str",    "bytes",
                                 "list",     "tuple", "dict", "Row",   "object", "undefined"};
  return kNames[kind];
}

void RaiseType(Datum culprit, std::string message) {
  if (culprit.kind != Datum::kUndefined) Raise("TypeError", std::move(message));
  Raise("UndefinedError", std::string(culprit.text()));
}

bool Compare(Op op, Datum left, Datum right) {
  switch (op) {
    case Op::kEqual:
    case Op::kNotEqual:
      return Equal(left, right) == (op == Op::kEqual);
    case Op::kLess:
      return Order(op, left, right) < 0;
    case Op::kLessOrEqual:
      return Order(op, left, right) <= 0;
    case Op::kGreater:
      return Order(op, left, right) > 0;
    case Op::kGreaterOrEqual:
      return Order(op, left, right) >= 0;
    case Op::kIn:
    case Op::kNotIn:
      return Contains(right, left) == (op == Op::kIn);
    default:  // One side is None, True or False.
      return (left.kind == right.kind && left.integer() == right.integer()) == (op == Op::kIs);
  }
}

bool TruthOfOther(Datum value) {
  if (value.kind == Datum::kUndefined) RaiseType(value, "");
  return value.kind == Datum::kFloat ? value.number() != 0 : value.size > 0;
}

std::int64_t Length(Datum value) {
  if (value.kind == Datum::kStr) return static_cast<std::int64_t>(CountCharacters(value.text()));
  if (value.kind == Datum::kDict) return value.size / 2;
  if (value.kind == Datum::kBytes || value.is_sequence()) return value.size;
  RaiseType(value, Formatted("object of type '{}' has no len()", TypeName(value.kind)));
}

std::span<const Datum> Iterate(Datum value, Arena& arena) {
  if (value.is_sequence()) return Effort::Spend(value.size), value.items();
  if (!value.is_text() && value.kind != Datum::kDict) {
    RaiseType(value, Formatted("'{}' object is not iterable", TypeName(value.kind)));
  }
  const std::span<Datum> items = arena.Items(Length(value));
  std::string_view rest = value.is_text() ? value.text() : "";
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = value.kind == Datum::kDict  ? value.items()[2 * i]
               : value.kind == Datum::kStr ? Datum::Text(TakeFirst(rest))
                                           : Datum::Int(static_cast<unsigned char>(rest[i]));
  }
  return items;
}

const Datum* Lookup(Datum map, Datum key) {
  CheckHashable(key);
  for (std::size_t i = 0; i < map.size; i += 2) {
    if (Equal(map.items()[i], key)) return &map.items()[i + 1];
  }
  return nullptr;
}

Datum MakeDict(std::span<const Datum> items, Arena& arena) {
  const std::span<Datum> kept = arena.Items(items.size());
  std::unordered_map<std::string, std::size_t> places;
  ByteWriter key;
  key.is_key = true;
  for (std::size_t i = 0; i < items.size(); i += 2) {
    CheckHashable(items[i]);
    key.Clear();
    EncodeKey(items[i], key);
    const auto [place, added] = places.emplace(key.view(), 2 * places.size());
    if (added) {
      arena.Charge(sizeof *place + key.size());
      kept[place->second] = items[i];
    }
    kept[place->second + 1] = items[i + 1];
  }
  return Datum::Items(Datum::kDict, kept.first(2 * places.size()));
}

Datum Index(Datum value, Datum index) {
  if (value.kind == Datum::kDict) {
    if (const Datum* found = Lookup(value, index)) return *found;
    Raise("KeyError", Repr(index));
  }
  if (!value.is_text() && !value.is_sequence()) RaiseNotSubscriptable(value);
  const std::string_view type = value.kind == Datum::kStr ? "string" : TypeName(value.kind);
  if (!index.is_integer()) {
    RaiseType(index, Formatted("{} indices must be integers, not {}", type, TypeName(index.kind)));
  }
  const std::int64_t size = Length(value);
  const std::int64_t at = index.integer() + (index.integer() < 0 ? size : 0);
  if (at < 0 || at >= size) Raise("IndexError", Formatted("{} index out of range", type));
  if (value.is_sequence()) return value.items()[at];
  std::string_view text = value.text();
  if (value.kind == Datum::kBytes) return Datum::Int(static_cast<unsigned char>(text[at]));
  text.remove_prefix(size == value.size ? at : FirstCharacters(text, at).size());
  return Datum::Text(TakeFirst(text));
}

Datum Slice(Datum value, Datum start, Datum stop, Datum step, Arena& arena) {
  if (!value.is_text() && !value.is_sequence()) RaiseNotSubscriptable(value);
  const std::int64_t size = Length(value);
  const auto [from, by, count] = Resolve(size, start, stop, step);
  if (by == 1 && value.is_sequence()) {
    return Datum::Items(value.kind, value.items().subspan(from, count));
  }
  if (value.is_text() && size == value.size) {
    if (by == 1) return Datum::Text(value.text().substr(from, count), value.kind);
    const std::span<char> chars = arena.Chars(count);
    for (std::size_t i = 0; i < count; ++i) chars[i] = value.text()[from + i * by];
    return Datum::Text({chars.data(), count}, value.kind);
  }
  const std::span<const Datum> all = Iterate(value, arena);
  const std::span<Datum> picked = arena.Items(count);
  for (std::size_t i = 0; i < count; ++i) picked[i] = all[from + i * by];
  if (value.is_sequence()) return Datum::Items(value.kind, picked);
  std::string text;
  for (const Datum character : picked) text += character.text();
  return arena.Keep(text);
}

}  // namespace joist::expr
