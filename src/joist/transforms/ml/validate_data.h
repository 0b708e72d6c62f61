#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/struct_schema.h"
#include "joist/transforms/image/built_in.h"

namespace joist {

// What must hold for one column, which has to exist. In a column of lists, `min`, `max` and
// `values` are about the items.
struct ColumnRule {
  std::string column;                 // "a.b" is the field b of the row in a.
  std::optional<std::string> type;    // number, integer, bool, text, bytes, image or list.
  std::optional<double> max_missing;  // A share of the rows; 0 if absent.
  std::optional<double> min;
  std::optional<double> max;
  std::vector<std::string> values;         // The only ones allowed.
  std::optional<std::int64_t> min_length;  // In characters, bytes or items.
  std::optional<std::int64_t> max_length;
  std::optional<std::int64_t> min_side;  // Of an image, in pixels.
  std::optional<std::int64_t> max_side;
};
JOIST_SCHEMA(ColumnRule, column, type, max_missing, min, max, values, min_length, max_length,
             min_side, max_side);

struct ValidateDataSettings {
  std::string statistics_path;
  std::string report_path;
  std::vector<ColumnRule> schema;
  std::int64_t min_rows = 0;
  std::string baseline_path;
  double max_drift = 0.1;
  std::vector<std::string> ignore_drift;
  bool fail = true;
  bool pass_rows = false;

  static constexpr std::array kHelp = {
      "A JSON file to write, with the statistics and the problems",
      "An HTML page to write, with histograms",
      "Rules for columns",
      "The fewest rows that there may be",
      "An earlier run's statistics, whose columns and distributions these rows must have",
      "How far, from 0 to 1, a distribution may lie from the baseline's",
      "Columns not to compare with the baseline, such as ids and times",
      "Fail the job on any problem, after writing the files. If not, warn",
      "Give the rows themselves once the checks are over, instead of each column's statistics"};
};
JOIST_SCHEMA(ValidateDataSettings, statistics_path, report_path, schema, min_rows, baseline_path,
             max_drift, ignore_drift, fail, pass_rows);

// Describes every column in one pass, and checks it. Gives a row for each column, which is an
// ml::ColumnStatistics (validation/statistics.h).
RowsToRows ValidateData(const ValidateDataSettings& settings);

void RegisterValidateData(Registry& registry);

}  // namespace joist
