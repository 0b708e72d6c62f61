#pragma once

#include <string>

#include "joist/transforms/ml/validation/statistics.h"

namespace joist::ml {

// One self-contained HTML page, with no script.
std::string StatisticsPage(const DataStatistics& data);

}  // namespace joist::ml
