#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "joist/base/format.h"
#include "joist/expr/functions.h"
#include "joist/expr/operators.h"

namespace joist::expr {
namespace {

FieldType ListOfItems(ArgumentTypes types) { return FieldType::ArrayOf(ItemType(types[0])); }

FieldType TupleOfItems(ArgumentTypes types) {
  FieldType tuple = TupleType(std::array{ItemType(types[0])});
  tuple.children.resize(1);
  return tuple;
}

FieldType ListOfPairs(const FieldType& first, const FieldType& second) {
  return FieldType::ArrayOf(TupleType(std::array{first, second}));
}

FieldType ExtremeType(ArgumentTypes types) {
  if (types.size() == 1) return ItemType(types[0]);
  FieldType all = NoType();
  for (const FieldType& type : types) all = Unify(all, type);
  all.nullable = false;  // None cannot be compared.
  return all;
}

FieldType SumType(ArgumentTypes types) {
  const FieldType item = ItemType(types[0]);
  const FieldType& start = types.size() > 1 ? types[1] : item;
  if (IsMixed(item) || IsMixed(start)) return MixedType();
  const bool real = KindOf(item) == Datum::kFloat || KindOf(start) == Datum::kFloat;
  return ScalarType(real ? Datum::kFloat : Datum::kInt);
}

FieldType ZipType(ArgumentTypes types) {
  std::vector<FieldType> items;
  for (const FieldType& type : types) items.push_back(ItemType(type));
  return FieldType::ArrayOf(TupleType(items));
}

FieldType DictType(ArgumentTypes types) {
  if (KindOf(types[0]) == Datum::kDict) return types[0];
  const FieldType pair = ItemType(types[0]);
  if (pair.children.size() == 3) return FieldType::MapOf(pair.children[1], pair.children[2]);
  return FieldType::MapOf(ItemType(pair), ItemType(pair));
}

FieldType GetType(ArgumentTypes types) {
  return Unify(ValueType(types[0]), types.size() > 2 ? types[2] : ScalarType(Datum::kNone));
}

Datum Generate(std::size_t count, Arena& arena, const auto& make) {
  const std::span<Datum> items = arena.Items(count);
  for (std::size_t i = 0; i < count; ++i) items[i] = make(i);
  return Datum::Items(Datum::kList, items);
}

template <Op kBetter>
Datum Extreme(Arguments a, Arena& arena) {
  const Arguments items = a.size() == 1 ? Iterate(a[0], arena) : a;
  if (items.empty()) {
    Raise("ValueError",
          Formatted("{}() iterable argument is empty", kBetter == Op::kLess ? "min" : "max"));
  }
  Datum best = items[0];
  for (const Datum item : items.subspan(1)) {
    if (Compare(kBetter, item, best)) best = item;
  }
  return best;
}

// Since 3.12, Python carries the rounding errors of floats along (Neumaier's summation).
Datum Sum(Arguments a, Arena& arena) {
  Datum total = a.size() > 1 ? a[1] : Datum::Int(0);
  double lost = 0;
  for (const Datum item : Iterate(a[0], arena)) {
    const Datum next = Binary(Op::kAdd, total, item, arena);
    if (total.kind == Datum::kFloat && item.kind == Datum::kFloat) {
      const bool smaller = std::abs(total.number()) < std::abs(item.number());
      lost +=
          ((smaller ? item : total).number() - next.number()) + (smaller ? total : item).number();
    }
    total = next;
  }
  return lost != 0 && std::isfinite(lost) ? Datum::Float(total.number() + lost) : total;
}

Datum Sorted(Arguments a, Arena& arena) {
  const Arguments given = Iterate(a[0], arena);
  std::vector<Datum> items(given.begin(), given.end());
  const Op before = a.size() > 1 && Truth(a[1]) ? Op::kGreater : Op::kLess;
  for (const Datum item : items) {
    if (!Compare(Op::kEqual, item, item)) Raise("ValueError", "NaN has no place in a sorted list");
  }
  std::ranges::stable_sort(items, [&](Datum x, Datum y) { return Compare(before, x, y); });
  return arena.Keep(Datum::kList, items);
}

Datum Range(Arguments a, Arena& arena) {
  const __int128_t start = a.size() > 1 ? a[0].integer() : 0;
  const __int128_t step = a.size() > 2 ? a[2].integer() : 1;
  if (step == 0) Raise("ValueError", "range() arg 3 must not be zero");
  const __int128_t span = a[a.size() > 1 ? 1 : 0].integer() - start + step + (step < 0 ? 1 : -1);
  const auto count = static_cast<std::size_t>(std::max<__int128_t>(span / step, 0));
  return Generate(count, arena, [&](std::size_t i) {
    return Datum::Int(static_cast<std::int64_t>(start + step * i));
  });
}

Datum Zip(Arguments a, Arena& arena) {
  std::vector<Arguments> lists;
  for (const Datum list : a) lists.push_back(Iterate(list, arena));
  return Generate(std::ranges::min(lists, {}, &Arguments::size).size(), arena, [&](std::size_t i) {
    const Datum row = Generate(lists.size(), arena, [&](std::size_t j) { return lists[j][i]; });
    return Datum::Items(Datum::kTuple, row.items());
  });
}

Datum Enumerate(Arguments a, Arena& arena) {
  const Arguments items = Iterate(a[0], arena);
  return Generate(items.size(), arena, [&](std::size_t i) {
    const Datum number =
        Binary(Op::kAdd, a.size() > 1 ? a[1] : Datum::Int(0), Datum::Int(i), arena);
    return arena.Keep(Datum::kTuple, std::array{number, items[i]});
  });
}

Datum Reversed(Arguments a, Arena& arena) {
  const Arguments items = Iterate(a[0], arena);
  return Generate(items.size(), arena, [&](std::size_t i) { return items[items.size() - 1 - i]; });
}

Datum Dict(Arguments a, Arena& arena) {
  if (a[0].kind == Datum::kDict) return a[0];
  std::vector<Datum> items;
  for (const Datum item : Iterate(a[0], arena)) {
    const Arguments pair = Iterate(item, arena);
    if (pair.size() != 2) Raise("ValueError", "dict() takes pairs");
    items.append_range(pair);
  }
  return MakeDict(items, arena);
}

Datum Keys(Arguments a, Arena& arena) { return Datum::Items(Datum::kList, Iterate(a[0], arena)); }

Datum Set(Arguments a, Arena& arena) {
  const Arguments items = Iterate(a[0], arena);
  const Datum twice =
      Generate(2 * items.size(), arena, [&](std::size_t i) { return items[i / 2]; });
  return Keys(std::array{MakeDict(twice.items(), arena)}, arena);
}

Datum Values(Arguments a, Arena& arena) {
  return Generate(a[0].size / 2, arena, [&](std::size_t i) { return a[0].items()[2 * i + 1]; });
}

Datum Items(Arguments a, Arena& arena) {
  return Generate(a[0].size / 2, arena, [&](std::size_t i) {
    return Datum::Items(Datum::kTuple, a[0].items().subspan(2 * i, 2));
  });
}

Datum Get(Arguments a, Arena& /*arena*/) {
  const Datum* found = Lookup(a[0], a[1]);
  return found != nullptr ? *found : a.size() > 2 ? a[2] : Datum();
}

template <bool kAll>
Datum AnyOrAll(Arguments a, Arena& arena) {
  const auto decides = [](Datum item) { return Truth(item) != kAll; };
  return Datum::Bool(std::ranges::any_of(Iterate(a[0], arena), decides) != kAll);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"all", "e", Gives<Datum::kBool>, AnyOrAll<true>},
    {"any", "e", Gives<Datum::kBool>, AnyOrAll<false>},
    {"dict", "e", DictType, Dict},
    {"enumerate", "e|i",
     [](ArgumentTypes t) { return ListOfPairs(ScalarType(Datum::kInt), ItemType(t[0])); },
     Enumerate, "start", true},
    {"len", "e", Gives<Datum::kInt>, [](Arguments a, Arena&) { return Datum::Int(Length(a[0])); }},
    {"list", "e", ListOfItems, Keys},
    {"max", "a*", ExtremeType, Extreme<Op::kGreater>},
    {"min", "a*", ExtremeType, Extreme<Op::kLess>},
    {"range", "i|ii", [](ArgumentTypes) { return FieldType::ArrayOf(ScalarType(Datum::kInt)); },
     Range, "", true},
    {"reversed", "e", ListOfItems, Reversed, "", true},
    {"set", "e", ListOfItems, Set, "", true},
    {"sorted", "e|i", ListOfItems, Sorted, "reverse"},
    {"sum", "e|n", SumType, Sum, "start"},
    {"tuple", "e", TupleOfItems,
     [](Arguments a, Arena& arena) { return Datum::Items(Datum::kTuple, Iterate(a[0], arena)); }},
    {"zip", "e*", ZipType, Zip, "", true},
    {".get", "da|a", GetType, Get},
    {".items", "d", [](ArgumentTypes t) { return ListOfPairs(ItemType(t[0]), ValueType(t[0])); },
     Items, "", true},
    {".keys", "d", ListOfItems, Keys, "", true},
    {".values", "d", [](ArgumentTypes t) { return FieldType::ArrayOf(ValueType(t[0])); }, Values,
     "", true},
});

}  // namespace

std::span<const Function> ContainerFunctions() { return kFunctions; }

}  // namespace joist::expr
