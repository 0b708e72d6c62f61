#pragma once

#include <optional>

#include "joist/transforms/ml/validate_data.h"
#include "joist/transforms/ml/validation/statistics.h"

namespace joist::ml {

// Throws UsageError for a rule that makes no sense, whatever the data.
void CheckRule(const ColumnRule& rule);

// Throws Error when the file is not statistics that can be compared with.
DataStatistics ReadBaseline(const std::string& path);

// Fills in the drifts, the problems and whether the data has passed.
void Judge(const ValidateDataSettings& settings, const std::optional<DataStatistics>& baseline,
           DataStatistics& data);

}  // namespace joist::ml
