#pragma once

#include <span>

#include "joist/transforms/ml/features/block.h"

namespace joist::ml {

// Turns blocks back into rows, with each column replaced by its feature. Write mode and read mode
// both end here, which is why they agree. The blocks were packed from rows of the schema `input`
// for `features`, which come again in `fitted` with what they have learnt.
PCollection<Row> ApplyFeatures(const PCollection<Block>& blocks, Schema input,
                               std::span<const Fitted> features, const PCollection<Fitted>& fitted,
                               bool keep_scalars);

}  // namespace joist::ml
