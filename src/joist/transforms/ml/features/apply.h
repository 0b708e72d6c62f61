#pragma once

#include "joist/transforms/ml/features/feature.h"

namespace joist::ml {

// Replaces columns by their features, in order. Write mode and read mode both end here, which is
// why they agree. `output` is the rows' schema after all the features.
PCollection<Row> ApplyFeatures(const PCollection<Row>& rows, const PCollection<Fitted>& features,
                               Schema output, bool keep_scalars);

}  // namespace joist::ml
