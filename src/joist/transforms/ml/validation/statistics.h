#pragma once

// What ValidateData finds and stores. docs/ml.md describes each field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/transforms/ml/document.h"

namespace joist::ml {

inline constexpr DocumentKind kStatistics{"joist.statistics", 1};

// A distribution of finite numbers.
struct NumberStatistics {
  static constexpr std::size_t kPercentiles = 101;

  std::int64_t count = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double stddev = 0;
  std::vector<double> percentiles;
  std::vector<double> edges;  // Of the histogram's bins. The last bin includes its upper edge.
  std::vector<std::int64_t> histogram;
};
JOIST_SCHEMA(NumberStatistics, count, min, max, mean, stddev, percentiles, edges, histogram);

struct TopValue {
  std::string value;
  std::int64_t count = 0;
};
JOIST_SCHEMA(TopValue, value, count);

struct ColumnStatistics {
  std::string name;
  std::string type;  // Such as "integer" or "list of text".
  std::int64_t missing = 0;
  std::int64_t count = 0;
  std::int64_t infinite = 0;
  std::int64_t distinct = 0;
  bool exact_counts = true;
  std::vector<TopValue> top_values;
  std::optional<NumberStatistics> numbers;
  std::optional<NumberStatistics> lengths;
  std::optional<NumberStatistics> widths;
  std::optional<NumberStatistics> heights;
  std::int64_t unexpected = 0;
  std::optional<std::string> unexpected_example;
  std::optional<double> drift;
  std::vector<std::string> problems;
};
JOIST_SCHEMA(ColumnStatistics, name, type, missing, count, infinite, distinct, exact_counts,
             top_values, numbers, lengths, widths, heights, unexpected, unexpected_example, drift,
             problems);

struct DataStatistics {
  std::int64_t rows = 0;
  bool passed = true;
  std::vector<std::string> problems;  // All, those of the columns too.
  std::vector<ColumnStatistics> columns;
};
JOIST_SCHEMA(DataStatistics, rows, passed, problems, columns);

}  // namespace joist::ml
