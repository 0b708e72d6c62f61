#pragma once

// Gathering the statistics of columns.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "joist/transforms/ml/sketches/moments.h"
#include "joist/transforms/ml/sketches/quantiles.h"
#include "joist/transforms/ml/sketches/value_counter.h"
#include "joist/transforms/ml/validation/statistics.h"

namespace joist::ml {

// A field, or a field within rows within a field.
struct Column {
  // Takes a value as a user wrote it. Throws UsageError if the column could not hold it.
  void Allow(const std::string& text);

  std::string name;
  std::vector<std::size_t> path;
  FieldType type;
  std::set<std::string, std::less<>> allowed;  // Values as text. Empty allows all.
};

std::vector<Column> ColumnsOf(Schema schema);

struct NumberSketch {
  void Add(double x) {
    moments.Add(x);
    quantiles.Add(x);
  }

  Moments moments;
  QuantileSketch quantiles;
};
JOIST_SCHEMA(NumberSketch, moments, quantiles);

// What is known of a column from some rows.
struct Profile {
  std::int64_t rows = 0;
  std::int64_t missing = 0;
  std::int64_t count = 0;
  std::int64_t infinite = 0;
  std::int64_t unexpected = 0;
  std::optional<std::string> unexpected_example;
  NumberSketch numbers;
  NumberSketch lengths;
  NumberSketch widths;
  NumberSketch heights;
  CountedValues values;
};
JOIST_SCHEMA(Profile, rows, missing, count, infinite, unexpected, unexpected_example, numbers,
             lengths, widths, heights, values);

// Describes one column, in a few megabytes whatever the count of rows.
class Profiler {
 public:
  explicit Profiler(Column column);

  void Add(const Row& row);
  void Merge(const Profile& other);

  std::int64_t rows() const { return profile_.rows; }
  Profile Export() const;
  ColumnStatistics Describe() const;

 private:
  void AddLength(const Value& value);
  // Returns false for one that is missing.
  bool AddLeaf(const Value& value);
  void AddNumber(const Value& value);
  void NoteUnexpected(std::int64_t count, std::string_view example);
  std::string Show(std::string_view sample) const;

  Column column_;
  FieldType::Kind leaf_;
  Profile profile_;  // Without its values, which are in the counter.
  ValueCounter counter_;
};

}  // namespace joist::ml
