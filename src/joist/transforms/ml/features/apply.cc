#include "joist/transforms/ml/features/apply.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "joist/base/format.h"
#include "joist/exec/key_table.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/ml/features/tokens.h"
#include "joist/transforms/ml/values.h"

namespace joist::ml {
namespace {

// Replaces one column. Thread-safe.
class Replacer {
 public:
  Replacer(Fitted fitted, Schema schema, bool keep_scalars)
      : feature_(std::move(fitted.feature)),
        operation_(feature_.operation()),
        field_(schema.IndexOf(feature_.column)),
        wraps_(!keep_scalars && schema[field_].type.kind != FieldType::kArray),
        tokenizer_(feature_.config.split_string_by_delimiter),
        tokens_(std::make_unique<const std::string>(std::move(fitted.tokens))) {
    ids_.reserve(std::ranges::count(*tokens_, '\n'));
    for (const std::string_view token : absl::StrSplit(*tokens_, '\n', absl::SkipEmpty())) {
      ids_.emplace(token, ids_.size());
    }
    if (operation_ == Operation::kApplyBuckets) {
      feature_.statistics = {{.boundaries = feature_.config.bucket_boundaries}};
      // A float that was written as 0.7 belongs at the boundary that was written as 0.7.
      if (LeafOf(schema[field_].type).kind == FieldType::kFloat) {
        for (double& x : feature_.statistics[0].boundaries) x = static_cast<float>(x);
      }
    }
    for (const FeatureStatistics& learnt : feature_.statistics) {
      deviations_.push_back(learnt.variance > 0 ? std::sqrt(learnt.variance) : 1);
    }
  }

  void Replace(Row& row) const {
    Value& column = row[field_];
    if (column.is_null()) return;
    if (tokenizer_.splits()) return Split(column);
    ForEachLeaf(column, [this](Value& value, std::size_t position) {
      if (!value.is_null()) ReplaceLeaf(value, position);
    });
    if (wraps_) column = Value::List(1, column);
  }

 private:
  void Split(Value& column) const {
    Value::List ids;
    ForEachLeaf(std::as_const(column), [&](const Value& text, std::size_t) {
      if (!text.is_null())
        tokenizer_(text, [&](std::string_view token) { ids.emplace_back(IdOf(token)); });
    });
    column = std::move(ids);
  }

  void ReplaceLeaf(Value& value, std::size_t position) const {
    if (operation_ == Operation::kVocabulary) {
      std::int64_t id = 0;
      tokenizer_(value, [&](std::string_view token) { id = IdOf(token); });
      value.Mutable<std::int64_t>() = id;
      return;
    }
    if (!feature_.config.elementwise.value_or(false)) position = 0;
    if (position >= feature_.statistics.size()) [[unlikely]] {
      throw Error(Formatted("the column \"{}\" has a list longer than the {} that {} learnt from",
                            feature_.column, feature_.statistics.size(), feature_.type));
    }
    const double x = NumberOf(value);
    const FeatureStatistics& learnt = feature_.statistics[position];
    if (operation_ >= Operation::kApplyBuckets) {
      // No boundary is above NaN, so that goes last.
      value.Mutable<std::int64_t>() =
          std::ranges::upper_bound(learnt.boundaries, x) - learnt.boundaries.begin();
    } else if (operation_ == Operation::kScaleToZScore) {
      value.Mutable<double>() = static_cast<float>((x - learnt.mean) / deviations_[position]);
    } else {
      const double share = learnt.min < learnt.max ? (x - learnt.min) / (learnt.max - learnt.min)
                                                   : 1 / (1 + std::exp(-x));
      const double low = feature_.config.min_value.value_or(0);
      value.Mutable<double>() =
          static_cast<float>(low + share * (feature_.config.max_value.value_or(1) - low));
    }
  }

  std::int64_t IdOf(std::string_view token) const {
    if (const auto known = ids_.find(token); known != ids_.end()) return known->second;
    const std::uint64_t buckets = feature_.config.num_oov_buckets.value_or(0);
    if (buckets == 0) return feature_.config.default_value.value_or(-1);
    // The hash is part of the artifacts' format: XXH3, 64 bits.
    return static_cast<std::int64_t>(ids_.size() + exec::HashBytes(token) % buckets);
  }

  Feature feature_;
  Operation operation_;
  std::size_t field_;
  bool wraps_;
  std::vector<double> deviations_;
  Tokenizer tokenizer_;
  std::unique_ptr<const std::string> tokens_;
  absl::flat_hash_map<std::string_view, std::int64_t> ids_;
};

using Replacers = std::vector<Replacer>;

Replacers MakeReplacers(const Iterable<Fitted>& features, Schema schema, bool keep_scalars) {
  std::vector<Fitted> ordered;
  for (const Fitted& fitted : features) ordered.push_back(fitted);
  std::ranges::sort(ordered, {}, &Fitted::order);
  Replacers replacers;
  for (Fitted& fitted : ordered) {
    const Schema after = SchemaAfter(fitted.feature, schema, keep_scalars);
    replacers.emplace_back(std::move(fitted), std::exchange(schema, after), keep_scalars);
  }
  return replacers;
}

}  // namespace

PCollection<Row> ApplyFeatures(const PCollection<Row>& rows, const PCollection<Fitted>& features,
                               Schema output, bool keep_scalars) {
  const View<Replacers> view = internal::MakeView(
      features, [input = rows.schema(), keep_scalars](const Iterable<Fitted>& all) {
        return MakeReplacers(all, input, keep_scalars);
      });
  const auto apply = [output](Row&& row, const Replacers& replacers, Output<Row>& out) {
    for (const Replacer& replacer : replacers) replacer.Replace(row);
    row.Reuse(output);
    std::swap(out.Slot(), row);  // Both sides keep buffers to reuse.
    out.Commit();
  };
  return (rows | ParDo(apply, view).Named("Apply")).WithSchema(output);
}

}  // namespace joist::ml
