#include "joist/transforms/rows/aggregate.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/exec/huge_pages.h"
#include "joist/expr/operators.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"
#include "joist/model/coder.h"

namespace joist::rows {
namespace {

using expr::Arena;
using expr::Op;

[[noreturn]] void RaiseCannotCombine(Datum value) {
  expr::Raise("TypeError",
              value.is_none()
                  ? "None cannot be combined; filter such rows out first, or write \"x or 0\""
                  : Formatted("a {} cannot be combined so", expr::TypeName(value.kind)));
}

// Each of these is one group's accumulator. Add gives the bytes by which it grew.

struct Count {
  std::size_t Add(Datum /*value*/, Arena& /*arena*/) { return ++count, 0; }
  void Encode(ByteWriter& out) const { out.Varint(count); }
  void Merge(ByteReader& in, Arena& /*arena*/) { count += in.Varint(); }
  Datum Result(Arena& /*arena*/) const { return Datum::Int(static_cast<std::int64_t>(count)); }

  std::uint64_t count = 0;
};

// Wider than its result, so that the order of the values cannot decide whether it overflows.
struct IntegerSum {
  std::size_t Add(Datum value, Arena& /*arena*/) {
    if (!value.is_integer()) RaiseCannotCombine(value);
    return sum += value.integer(), 0;
  }
  void Encode(ByteWriter& out) const {
    out.Varint(static_cast<std::uint64_t>(sum));
    out.Varint(static_cast<std::uint64_t>(sum >> 64));
  }
  void Merge(ByteReader& in, Arena& /*arena*/) {
    sum += in.Varint();
    sum += static_cast<__int128_t>(static_cast<std::int64_t>(in.Varint())) << 64;
  }
  Datum Result(Arena& /*arena*/) const {
    if (sum != static_cast<std::int64_t>(sum)) expr::RaiseOverflow();
    return Datum::Int(static_cast<std::int64_t>(sum));
  }

  __int128_t sum = 0;
};

struct FloatSum {
  std::size_t Add(Datum value, Arena& /*arena*/) {
    if (!value.is_number()) RaiseCannotCombine(value);
    return sum += value.number(), 0;
  }
  void Encode(ByteWriter& out) const { Coder<double>::Encode(sum, out); }
  void Merge(ByteReader& in, Arena& /*arena*/) {
    sum += std::bit_cast<double>(in.BigEndian<std::uint64_t>());
  }
  Datum Result(Arena& /*arena*/) const { return Datum::Float(sum); }

  double sum = 0;
};

struct Mean {
  std::size_t Add(Datum value, Arena& arena) {
    return sum.Add(value, arena) + count.Add(value, arena);
  }
  void Encode(ByteWriter& out) const { sum.Encode(out), count.Encode(out); }
  void Merge(ByteReader& in, Arena& arena) { sum.Merge(in, arena), count.Merge(in, arena); }
  Datum Result(Arena& /*arena*/) const {
    return Datum::Float(sum.sum / static_cast<double>(count.count));
  }

  FloatSum sum;
  Count count;
};

template <bool kAll>
struct AnyOrAll {
  std::size_t Add(Datum value, Arena& /*arena*/) {
    return decided |= expr::Truth(value) != kAll, 0;
  }
  void Encode(ByteWriter& out) const { out.Byte(decided); }
  void Merge(ByteReader& in, Arena& /*arena*/) { decided |= in.Byte() != 0; }
  Datum Result(Arena& /*arena*/) const { return Datum::Bool(decided != kAll); }

  bool decided = false;
};

// A NaN wins, wherever it comes.
template <Op kBetter>
struct ExtremeNumber {
  std::size_t Add(Datum value, Arena& /*arena*/) {
    if (!value.is_number()) RaiseCannotCombine(value);
    const auto beats = [](auto a, auto b) { return kBetter == Op::kLess ? a < b : a > b; };
    const bool wins = value.kind != best.kind ? best.is_none() || Compare(kBetter, value, best)
                      : value.is_integer()    ? beats(value.integer(), best.integer())
                                              : beats(value.number(), best.number());
    if (wins || std::isnan(value.number())) best = value;
    return 0;
  }
  void Encode(ByteWriter& out) const { expr::EncodeDatum(best, out); }
  void Merge(ByteReader& in, Arena& arena) { Add(expr::DecodeDatum(in, arena), arena); }
  Datum Result(Arena& /*arena*/) const { return best; }

  Datum best;
};

template <Op kBetter>
struct Extreme {
  std::size_t Add(Datum value, Arena& arena) {
    if (value.is_none()) RaiseCannotCombine(value);
    arena.Reset();
    if (best.size() > 0 && !Compare(kBetter, value, Result(arena))) return 0;
    const std::size_t before = best.capacity();
    best.Clear();
    expr::EncodeDatum(value, best);
    return best.capacity() - before;
  }
  void Encode(ByteWriter& out) const { out.Raw(best.view()); }
  void Merge(ByteReader& in, Arena& arena) {
    Arena own;
    Add(expr::DecodeDatum(in, own), arena);
  }
  Datum Result(Arena& arena) const {
    ByteReader in(best.view());
    return expr::DecodeDatum(in, arena);
  }

  ByteWriter best;
};

// Its result may be larger than any expression's, so it is stored item by item.
template <bool kConcat>
struct List {
  std::size_t Add(Datum value, Arena& /*arena*/) {
    if (kConcat && !value.is_sequence()) RaiseCannotCombine(value);
    const std::size_t before = items.capacity();
    for (const Datum item : kConcat ? value.items() : std::span<const Datum>(&value, 1)) {
      expr::EncodeDatum(item, items);
    }
    return items.capacity() - before;
  }
  void Encode(ByteWriter& out) const { out.Sized(items.view()); }
  void Merge(ByteReader& in, Arena& /*arena*/) { items.Raw(in.Sized()); }
  void Store(const FieldType& type, Value& out, Arena& arena) const {
    auto& list = out.Mutable<Value::List>();
    list.clear();
    for (ByteReader in(items.view()); !in.empty(); arena.Reset()) {
      expr::Store(expr::DecodeDatum(in, arena), type.children[0], list.emplace_back());
    }
  }

  ByteWriter items;
};

template <typename Cell>
class Cells final : public Accumulators {
 public:
  void Grow(std::size_t groups) override { cells_.resize(groups); }
  void Clear() override {
    cells_.clear();
    heap_bytes_ = 0;
  }
  std::size_t bytes() const override { return 2 * cells_.size() * sizeof(Cell) + heap_bytes_; }

  void Add(const Datum* values, std::span<const ColumnBatch::Position> rows,
           const std::uint32_t* groups) override {
    Cell* const cells = cells_.data();
    std::size_t grown = 0;
    if (cells_.size() > kCachedGroups) {
      for (std::size_t i = 0; i < rows.size(); ++i) __builtin_prefetch(cells + groups[i], 1);
    }
    for (std::size_t i = 0; i < rows.size(); ++i)
      grown += cells[groups[i]].Add(values[rows[i]], arena_);
    heap_bytes_ += grown;
  }
  void Encode(std::size_t group, ByteWriter& out) const override { cells_[group].Encode(out); }

  void Merge(ByteReader& in) override { total_.Merge(in, arena_); }
  void Extract(const FieldType& type, Value& out) override {
    if constexpr (requires { &Cell::Store; }) {
      total_.Store(type, out, arena_);
    } else {
      expr::Store(total_.Result(arena_), type, out);
    }
    total_ = Cell();
  }

 private:
  static constexpr std::size_t kCachedGroups = 16 << 10;

  exec::HugeVector<Cell> cells_;
  std::size_t heap_bytes_ = 0;
  Cell total_;
  Arena arena_;
};

template <typename Cell>
Aggregate Of(FieldType result) {
  result.nullable = false;
  return {std::move(result), [] { return std::make_unique<Cells<Cell>>(); }};
}

template <Op kBetter>
Aggregate ExtremeOf(const FieldType& type) {
  return Datum{expr::KindOf(type)}.is_number() ? Of<ExtremeNumber<kBetter>>(type)
                                               : Of<Extreme<kBetter>>(type);
}

}  // namespace

Aggregate Aggregate::Counting() { return Of<Count>({FieldType::kInt64}); }

Aggregate Aggregate::Find(const YamlNode& name, const FieldType& input) {
  name.Choose("combining function",
              {"sum", "min", "max", "mean", "count", "all", "any", "group", "concat"});
  const std::string& fn = name.AsString();
  const Datum sample{expr::KindOf(input)};
  if (fn == "count") return Counting();
  if (fn == "all") return Of<AnyOrAll<true>>({FieldType::kBool});
  if (fn == "any") return Of<AnyOrAll<false>>({FieldType::kBool});
  if (fn == "group") return Of<List<false>>(FieldType::ArrayOf(input));
  if (fn == "concat" && sample.is_sequence()) return Of<List<true>>(input);
  if (sample.is_number() && !expr::IsLogical(input)) {
    if (fn == "mean") return Of<Mean>({FieldType::kDouble});
    if (fn == "sum" && sample.is_integer()) return Of<IntegerSum>({FieldType::kInt64});
    if (fn == "sum") return Of<FloatSum>({FieldType::kDouble});
  }
  // A decimal is held as its digits, which do not sort as the number does.
  if (sample.is_number() || (sample.kind <= Datum::kList && !expr::IsLogical(input))) {
    if (fn == "min") return ExtremeOf<Op::kLess>(input);
    if (fn == "max") return ExtremeOf<Op::kGreater>(input);
  }
  name.Fail(Formatted("{} cannot combine values of type {}", fn, input.ToString()),
            "convert them in \"value\", as with float(x)");
}

}  // namespace joist::rows
