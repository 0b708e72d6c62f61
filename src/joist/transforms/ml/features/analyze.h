#pragma once

#include <vector>

#include "joist/transforms/ml/features/feature.h"

namespace joist::ml {

// Learns what each feature needs, in one pass over all rows. The job fails if a numeric one meets
// no finite number.
PCollection<Fitted> Analyze(const PCollection<Row>& rows, const std::vector<Fitted>& unfitted);

}  // namespace joist::ml
