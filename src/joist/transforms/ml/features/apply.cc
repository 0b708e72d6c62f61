#include "joist/transforms/ml/features/apply.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "joist/base/format.h"
#include "joist/exec/key_table.h"
#include "joist/formats/datums.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/ml/values.h"
#include "joist/transforms/rows/column_operator.h"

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

// No boundary is above NaN, so that goes last. Numbers come in no order, so it takes no branch on
// them.
std::int64_t BucketOf(double x, std::span<const double> boundaries) {
  std::size_t below = 0;
  for (std::size_t left = boundaries.size(); left > 1; left -= left / 2) {
    below += left / 2 * static_cast<std::size_t>(!(x < boundaries[below + left / 2 - 1]));
  }
  return static_cast<std::int64_t>(below) + static_cast<std::int64_t>(!(x < boundaries[below]));
}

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

  // Gives the values of the next rows.
  void Next(Cursor& cursor, std::span<Datum> values, formats::DatumPool& pool) const {
    const std::span<Datum> wrapped = pool.Items(wraps_ ? values.size() : 0);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t code = cursor.shape.Varint();
      if (code != FlatColumn::kLeaf) {
        values[i] = Read(code, cursor, pool);
      } else if (wraps_) {
        wrapped[i] = ReadLeaf(cursor, 0);
        values[i] = Datum::Items(Datum::kList, wrapped.subspan(i, 1));
      } else {
        values[i] = ReadLeaf(cursor, 0);
      }
    }
  }

 private:
  // A null or a list.
  Datum Read(std::uint64_t code, Cursor& cursor, formats::DatumPool& pool) const {
    if (code == FlatColumn::kNull) return {};
    const std::span<Datum> items = pool.Items(code - FlatColumn::kList);
    const bool elementwise = feature_.config.elementwise.value_or(false);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::uint64_t inner = cursor.shape.Varint();
      items[i] = inner == FlatColumn::kLeaf ? ReadLeaf(cursor, elementwise ? i : 0)
                                            : Read(inner, cursor, pool);
    }
    return Datum::Items(Datum::kList, items);
  }

  [[gnu::always_inline]] Datum ReadLeaf(Cursor& cursor, std::size_t position) const {
    const std::size_t leaf = cursor.leaf++;
    if (operation_ == Operation::kVocabulary) {
      const std::uint32_t id = cursor.ids[leaf];
      return Datum::Int(id == exec::KeyTable::kAbsent ? IdOfUnknown(cursor.tokens[leaf]) : id);
    }
    if (position >= feature_.statistics.size()) [[unlikely]]
      ThrowTooLong();
    const double x = cursor.column->number(leaf);
    const FeatureStatistics& learnt = feature_.statistics[position];
    if (operation_ >= Operation::kApplyBuckets) {
      return Datum::Int(BucketOf(x, learnt.boundaries));
    }
    return Datum::Float(static_cast<float>(operation_ == Operation::kScaleToZScore
                                               ? (x - learnt.mean) / deviations_[position]
                                               : Stretch(x, learnt)));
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

// Turns blocks into batches of columns.
class Unpacker {
 public:
  Unpacker(BlockLayout layout, Schema schema, exec::Emitter& out)
      : layout_(std::move(layout)),
        schema_(schema),
        out_(out, schema),
        cursors_(layout_.columns.size()),
        columns_(schema.size()) {}

  void Emit(const Block& block, const Replacers& replacers) {
    for (std::size_t i = 0; i < cursors_.size(); ++i)
      replacers[i].Start(block.columns[i], cursors_[i]);
    ByteReader others(block.others);
    for (std::size_t left = block.rows, count = 0; left > 0; left -= count) {
      count = std::min(left, ColumnBatch::kCapacity);
      pool_.Reset();
      values_.resize(std::max(values_.size(), count * columns_.size()));
      for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i] = &values_[i * count];
      for (std::size_t row = 0; row < count; ++row) {
        for (const std::size_t field : layout_.others) {
          values_[field * count + row] = formats::Unpack(others, schema_[field].type, pool_);
        }
      }
      for (std::size_t i = 0; i < cursors_.size(); ++i) {
        replacers[i].Next(cursors_[i], {&values_[layout_.columns[i] * count], count}, pool_);
      }
      out_.Emit({columns_, ColumnBatch::FirstRows(count)});
    }
  }

 private:
  BlockLayout layout_;
  Schema schema_;
  rows::ColumnOutput out_;
  std::vector<Cursor> cursors_;
  std::vector<Datum> values_;
  std::vector<const Datum*> columns_;
  formats::DatumPool pool_;
};

struct ApplyFn {
  void Process(const Block& block, const Replacers& replacers, Output<Row>& out) {
    if (!unpacker) unpacker = std::make_shared<Unpacker>(layout, output, out.emitter());
    unpacker->Emit(block, replacers);
  }

  BlockLayout layout;
  Schema output;
  std::shared_ptr<Unpacker> unpacker;  // Null until it runs, so copies share none.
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
