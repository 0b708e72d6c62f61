#include "joist/transforms/ml/features/feature.h"

#include <algorithm>
#include <cmath>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/formats/convert.h"
#include "joist/transforms/ml/values.h"

namespace joist::ml {
namespace {

struct Declared {
  std::string name;
  std::vector<std::string> settings;
};

// In the order of Operation.
const std::vector<Declared> kOperations = {
    {"ScaleTo01", {"elementwise"}},
    {"ScaleByMinMax", {"min_value", "max_value", "elementwise"}},
    {"ScaleToZScore", {"elementwise"}},
    {"ApplyBuckets", {"bucket_boundaries"}},
    {"Bucketize", {"num_buckets", "epsilon", "elementwise"}},
    {"ComputeAndApplyVocabulary",
     {"split_string_by_delimiter", "default_value", "top_k", "frequency_threshold",
      "num_oov_buckets", "vocab_filename"}}};

void CheckOnlyOwnSettings(const Feature& feature) {
  const Declared& declared = kOperations[std::to_underlying(feature.operation())];
  const Row config = ToRow(feature.config);
  for (const Field& field : config.schema().fields()) {
    const Value& value = config[field.name];
    if (value.is_null() || value == Value(Value::List()) || field.name == "name" ||
        std::ranges::contains(declared.settings, field.name)) {
      continue;
    }
    throw UsageError(Formatted("{} has no setting \"{}\"", feature.type, field.name),
                     {.help = Suggest(field.name, declared.settings)});
  }
}

FieldType WithLeaf(const FieldType& type, FieldType::Kind kind) {
  if (type.kind != FieldType::kArray) return {.kind = kind, .nullable = type.nullable};
  FieldType list = type;
  list.children[0] = WithLeaf(type.children[0], kind);
  return list;
}

}  // namespace

Operation Feature::operation() const {
  std::vector<std::string> names;
  for (const Declared& declared : kOperations) {
    if (declared.name == type) return static_cast<Operation>(names.size());
    names.push_back(declared.name);
  }
  throw UsageError(Formatted("MLTransform has no operation \"{}\"", type),
                   {.help = Suggest(type, names)});
}

void CheckConfig(const Feature& feature) {
  CheckOnlyOwnSettings(feature);
  const MLOperationConfig& config = feature.config;
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw UsageError(Formatted("{} needs {}", feature.type, rule));
  };
  const std::vector<double>& boundaries = config.bucket_boundaries;
  require(config.min_value.value_or(0) < config.max_value.value_or(1), "min_value below max_value");
  require(feature.operation() != Operation::kApplyBuckets ||
              (!boundaries.empty() && std::ranges::is_sorted(boundaries) &&
               std::ranges::none_of(boundaries, [](double x) { return std::isnan(x); })),
          "bucket_boundaries, in rising order");
  const std::int64_t buckets = config.num_buckets.value_or(0);
  require(feature.operation() != Operation::kBucketize || (buckets >= 2 && buckets <= 100'000),
          "num_buckets from 2 to 100,000");
  require(!config.epsilon || (*config.epsilon >= 1e-5 && *config.epsilon < 1),
          "an epsilon from 0.00001 to below 1");
  require(config.top_k.value_or(1) >= 1, "a top_k of 1 or more");
  require(config.frequency_threshold.value_or(0) >= 0, "a frequency_threshold of 0 or more");
  require(std::in_range<std::uint32_t>(config.num_oov_buckets.value_or(0)),
          "num_oov_buckets from 0 to 4,294,967,295");
  const std::string delimiters = config.split_string_by_delimiter.value_or(" ");
  require(!delimiters.empty() && std::ranges::none_of(delimiters, [](char c) { return c & 0x80; }),
          "one or more ASCII characters as split_string_by_delimiter");
}

Schema SchemaAfter(const Feature& feature, Schema schema, bool keep_scalars) {
  std::vector<Field> fields(schema.fields().begin(), schema.fields().end());
  FieldType& type = fields[schema.IndexOf(feature.column)].type;
  const FieldType::Kind leaf = LeafKind(type);
  const Operation operation = feature.operation();
  const bool splits = feature.config.split_string_by_delimiter.has_value();
  const bool numbers = operation != Operation::kVocabulary;
  const bool suits = numbers
                         ? leaf <= FieldType::kDouble
                         : formats::IsStringOrBytes(leaf) || (formats::IsInteger(leaf) && !splits);
  if (!suits) {
    throw UsageError(Formatted("{} takes {}, and the column \"{}\" is {}", feature.type,
                               numbers  ? "numbers"
                               : splits ? "text"
                                        : "text or integers",
                               feature.column, type.ToString()),
                     {.help = "convert it first, as with MapToFields"});
  }

  const FieldType::Kind kind =
      operation <= Operation::kScaleToZScore ? FieldType::kFloat : FieldType::kInt64;
  if (splits || (type.kind != FieldType::kArray && !keep_scalars)) {
    type = {.kind = FieldType::kArray, .nullable = type.nullable, .children = {{kind}}};
  } else {
    type = WithLeaf(type, kind);
  }
  return Schema(std::move(fields));
}

}  // namespace joist::ml
