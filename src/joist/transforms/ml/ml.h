#pragma once

// The ML steps. docs/ml.md describes them.

#include "joist/transforms/ml/ml_transform.h"
#include "joist/transforms/ml/run_inference.h"
#include "joist/transforms/ml/validate_data.h"
#include "joist/transforms/ml/validate_model.h"

namespace joist {

inline void RegisterMlTransforms(Registry& registry) {
  RegisterMLTransform(registry);
  RegisterRunInference(registry);
  RegisterValidateData(registry);
  RegisterValidateModel(registry);
}

}  // namespace joist
