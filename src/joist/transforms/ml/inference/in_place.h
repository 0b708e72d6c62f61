#pragma once

// For a small model on vectors, making rows and handing them to a pool costs several times what
// the model does. This step runs it on the columns as they pass.

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "joist/transforms/ml/inference/predictor.h"

namespace joist::ml {

struct InPlacePlan {
  std::function<std::shared_ptr<const OnnxModel>()> model;
  std::shared_ptr<const Predictor> predictor;  // One that takes columns.
  std::size_t max_batch;
};

// Gives the rows with their results, and the rows that are left for the pool: the rest of a bundle,
// once the model proves slow or a row is out of the ordinary. So rows keep their order.
std::pair<PCollection<Row>, PCollection<Row>> PredictInPlace(const PCollection<Row>& input,
                                                             InPlacePlan plan);

}  // namespace joist::ml
