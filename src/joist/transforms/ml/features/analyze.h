#pragma once

#include <vector>

#include "joist/transforms/ml/features/block.h"

namespace joist::ml {

// Learns what each feature needs, in one pass over all blocks. The job fails if a numeric one meets
// no finite number.
PCollection<Fitted> Analyze(const PCollection<Block>& blocks, const std::vector<Fitted>& unfitted);

}  // namespace joist::ml
