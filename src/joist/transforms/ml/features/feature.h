#pragma once

// One operation of MLTransform on one column.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/transforms/ml/ml_transform.h"

namespace joist::ml {

enum class Operation {
  kScaleTo01,
  kScaleByMinMax,
  kScaleToZScore,
  kApplyBuckets,
  kBucketize,
  kVocabulary
};

// What was learnt from the finite numbers of a column, or of one position in its lists.
struct FeatureStatistics {
  std::int64_t count = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double variance = 0;
  std::vector<double> boundaries;
};
JOIST_SCHEMA(FeatureStatistics, count, min, max, mean, variance, boundaries);

struct VocabularyFile {
  std::string file;
  std::int64_t size = 0;
  std::string sha256;
};
JOIST_SCHEMA(VocabularyFile, file, size, sha256);

struct Feature {
  // Throws UsageError for a wrong type.
  Operation operation() const;

  std::string type;
  std::string column;
  MLOperationConfig config;  // Without its columns.
  std::vector<FeatureStatistics> statistics;
  std::optional<VocabularyFile> vocabulary;
};
JOIST_SCHEMA(Feature, type, column, config, statistics, vocabulary);

// A feature with all that it needs.
struct Fitted {
  std::int64_t order = 0;  // Among the features of its MLTransform.
  Feature feature;
  Bytes tokens;  // The vocabulary, a line for each id.
};
JOIST_SCHEMA(Fitted, order, feature, tokens);

// Throws UsageError for a setting that is wrong, missing, or not one of the operation's.
void CheckConfig(const Feature& feature);

// The rows after a feature has replaced its column. Throws UsageError if that cannot be.
Schema SchemaAfter(const Feature& feature, Schema schema, bool keep_scalars);

}  // namespace joist::ml
