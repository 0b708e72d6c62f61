#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/struct_schema.h"
#include "joist/transforms/image/built_in.h"

namespace joist {

// The settings of all operations, under Beam's names. docs/ml.md says which go with which.
struct MLOperationConfig {
  std::vector<std::string> columns;
  std::optional<bool> elementwise;
  std::optional<double> min_value;
  std::optional<double> max_value;
  std::vector<double> bucket_boundaries;
  std::optional<std::int64_t> num_buckets;
  std::optional<double> epsilon;
  std::optional<std::string> split_string_by_delimiter;
  std::optional<std::int64_t> default_value;
  std::optional<std::int64_t> top_k;
  std::optional<std::int64_t> frequency_threshold;
  std::optional<std::int64_t> num_oov_buckets;
  std::optional<std::string> vocab_filename;
  std::optional<std::string> name;  // Only stored.
};
JOIST_SCHEMA(MLOperationConfig, columns, elementwise, min_value, max_value, bucket_boundaries,
             num_buckets, epsilon, split_string_by_delimiter, default_value, top_k,
             frequency_threshold, num_oov_buckets, vocab_filename, name);

struct MLOperation {
  std::string type;
  MLOperationConfig config;
};
JOIST_SCHEMA(MLOperation, type, config);

struct MLTransformSettings {
  std::string write_artifact_location;
  std::string read_artifact_location;
  std::vector<MLOperation> transforms;
  std::optional<bool> keep_scalars;
  bool overwrite = false;

  static constexpr std::array kHelp = {
      "Analyse all rows, and save what was learnt in this folder",
      "Replay the transforms that were saved in this folder",
      "What to do, in order: ScaleTo01, ScaleByMinMax, ScaleToZScore, ApplyBuckets, Bucketize or "
      "ComputeAndApplyVocabulary, each with the columns that it replaces",
      "Give one value for one value, where Beam gives a list of one. If absent: no, or as saved",
      "Replace artifacts that are there already"};
};
JOIST_SCHEMA(MLTransformSettings, write_artifact_location, read_artifact_location, transforms,
             keep_scalars, overwrite);

// Scales, buckets and numbers columns by statistics of all rows, or by those of an earlier run.
RowsToRows MLTransform(const MLTransformSettings& settings);

void RegisterMLTransform(Registry& registry);

}  // namespace joist
