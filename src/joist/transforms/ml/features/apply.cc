#include "joist/transforms/ml/features/apply.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include "joist/base/format.h"
#include "joist/exec/key_table.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/ml/values.h"

namespace joist::ml {
namespace {

// A place in a column of a block.
struct Cursor {
  const FlatColumn* column = nullptr;
  ByteReader shape;
  std::size_t leaf = 0;
  std::vector<std::string_view> tokens;
  std::vector<std::uint32_t> ids;
};

// Makes the values of one feature. Thread-safe.
class Replacer {
 public:
  Replacer(const Fitted& fitted, const FieldType& input, bool keep_scalars)
      : feature_(fitted.feature),
        operation_(feature_.operation()),
        wraps_(!keep_scalars && input.kind != FieldType::kArray &&
               !feature_.config.split_string_by_delimiter),
        vocabulary_(std::ranges::count(fitted.tokens, '\n')) {
    const std::vector<std::string_view> tokens =
        absl::StrSplit(fitted.tokens, '\n', absl::SkipEmpty());
    std::vector<std::uint32_t> ids(tokens.size());
    vocabulary_.Number(tokens, ids.data());
    if (operation_ == Operation::kApplyBuckets) {
      feature_.statistics = {{.boundaries = feature_.config.bucket_boundaries}};
      // A float that was written as 0.7 belongs at the boundary that was written as 0.7.
      if (LeafKind(input) == FieldType::kFloat) {
        for (double& x : feature_.statistics[0].boundaries) x = static_cast<float>(x);
      }
    }
    for (const FeatureStatistics& learnt : feature_.statistics) {
      deviations_.push_back(learnt.variance > 0 ? std::sqrt(learnt.variance) : 1);
    }
  }

  void Start(const FlatColumn& column, Cursor& cursor) const {
    cursor.column = &column;
    cursor.shape = ByteReader(column.shape);
    cursor.leaf = 0;
    if (operation_ != Operation::kVocabulary) return;
    column.GetTokens(cursor.tokens);
    cursor.ids.resize(cursor.tokens.size());
    vocabulary_.Find(cursor.tokens, cursor.ids.data());
  }

  // Overwrites `value` with the next row's.
  void Next(Cursor& cursor, Value& value) const {
    const std::uint64_t code = cursor.shape.Varint();
    if (code != FlatColumn::kLeaf) return Read(code, cursor, 0, value);
    if (!wraps_) return ReadLeaf(cursor, 0, value);
    auto& list = value.Mutable<Value::List>();
    list.resize(1);
    ReadLeaf(cursor, 0, list[0]);
  }

 private:
  void Read(std::uint64_t code, Cursor& cursor, std::size_t position, Value& value) const {
    if (code == FlatColumn::kLeaf) return ReadLeaf(cursor, position, value);
    if (code == FlatColumn::kNull) {
      value.Mutable<std::monostate>();
      return;
    }
    auto& list = value.Mutable<Value::List>();
    list.resize(code - FlatColumn::kList);
    const bool elementwise = feature_.config.elementwise.value_or(false);
    for (std::size_t i = 0; i < list.size(); ++i) {
      Read(cursor.shape.Varint(), cursor, elementwise ? i : 0, list[i]);
    }
  }

  void ReadLeaf(Cursor& cursor, std::size_t position, Value& value) const {
    const std::size_t leaf = cursor.leaf++;
    if (operation_ == Operation::kVocabulary) {
      const std::uint32_t id = cursor.ids[leaf];
      value.Mutable<std::int64_t>() =
          id == exec::KeyTable::kAbsent ? IdOfUnknown(cursor.tokens[leaf]) : id;
      return;
    }
    if (position >= feature_.statistics.size()) [[unlikely]]
      ThrowTooLong();
    const double x = cursor.column->number(leaf);
    const FeatureStatistics& learnt = feature_.statistics[position];
    if (operation_ >= Operation::kApplyBuckets) {
      // No boundary is above NaN, so that goes last.
      value.Mutable<std::int64_t>() =
          std::ranges::upper_bound(learnt.boundaries, x) - learnt.boundaries.begin();
    } else if (operation_ == Operation::kScaleToZScore) {
      value.Mutable<double>() = static_cast<float>((x - learnt.mean) / deviations_[position]);
    } else {
      value.Mutable<double>() = static_cast<float>(Stretch(x, learnt));
    }
  }

  double Stretch(double x, const FeatureStatistics& learnt) const {
    const double share = learnt.min < learnt.max ? (x - learnt.min) / (learnt.max - learnt.min)
                                                 : 1 / (1 + std::exp(-x));
    const double low = feature_.config.min_value.value_or(0);
    return low + share * (feature_.config.max_value.value_or(1) - low);
  }

  std::int64_t IdOfUnknown(std::string_view token) const {
    const std::uint64_t buckets = feature_.config.num_oov_buckets.value_or(0);
    if (buckets == 0) return feature_.config.default_value.value_or(-1);
    // The hash is part of the artifacts' format: XXH3, 64 bits.
    return static_cast<std::int64_t>(vocabulary_.size() + exec::HashBytes(token) % buckets);
  }

  [[noreturn]] void ThrowTooLong() const {
    throw Error(Formatted("the column \"{}\" has a list longer than the {} that {} learnt from",
                          feature_.column, feature_.statistics.size(), feature_.type),
                {.element = "a block of rows"});
  }

  Feature feature_;
  Operation operation_;
  bool wraps_;
  std::vector<double> deviations_;
  exec::KeyTable vocabulary_;
};

using Replacers = std::vector<Replacer>;

Replacers MakeReplacers(const Iterable<Fitted>& features, Schema input, bool keep_scalars) {
  std::vector<Fitted> ordered;
  for (const Fitted& fitted : features) ordered.push_back(fitted);
  std::ranges::sort(ordered, {}, &Fitted::order);
  Replacers replacers;
  for (const Fitted& fitted : ordered) {
    replacers.emplace_back(fitted, input[input.IndexOf(fitted.feature.column)].type, keep_scalars);
  }
  return replacers;
}

struct ApplyFn {
  void Process(const Block& block, const Replacers& replacers, Output<Row>& out) {
    cursors.resize(replacers.size());
    for (std::size_t i = 0; i < cursors.size(); ++i)
      replacers[i].Start(block.columns[i], cursors[i]);
    ByteReader others(block.others, layout.others_schema);
    for (std::int64_t left = block.rows; left > 0; --left) {
      Row& row = out.Slot();
      row.Reuse(output);
      if (!layout.others.empty()) Coder<Row>::Decode(others, scratch);
      for (std::size_t i = 0; i < layout.others.size(); ++i)
        std::swap(row[layout.others[i]], scratch[i]);
      for (std::size_t i = 0; i < cursors.size(); ++i)
        replacers[i].Next(cursors[i], row[layout.columns[i]]);
      out.Commit();
    }
  }

  BlockLayout layout;
  Schema output;
  std::vector<Cursor> cursors;
  Row scratch;
};

}  // namespace

PCollection<Row> ApplyFeatures(const PCollection<Block>& blocks, Schema input,
                               std::span<const Fitted> features, const PCollection<Fitted>& fitted,
                               bool keep_scalars) {
  Schema output = input;
  for (const Fitted& one : features) output = SchemaAfter(one.feature, output, keep_scalars);
  const View<Replacers> replacers = internal::MakeView(
      fitted, [=](const Iterable<Fitted>& all) { return MakeReplacers(all, input, keep_scalars); });
  const ApplyFn apply{BlockLayout(input, features), output};
  return (blocks | ParDo(apply, replacers).Named("Apply")).WithSchema(output);
}

}  // namespace joist::ml
