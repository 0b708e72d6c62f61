#pragma once

#include <utility>
#include <vector>

#include "joist/model/pipeline.h"

namespace joist {

// All the elements of a vector of collections, which must be windowed alike. A Row schema that all
// of them declare is kept.
inline auto Flatten() {
  return Composite("Flatten", []<typename T>(const std::vector<PCollection<T>>& inputs) {
    const Collection& first = *inputs.front().collection();
    Schema schema = first.schema;
    Step step{.kind = Step::kFlatten};
    for (const PCollection<T>& input : inputs) {
      step.inputs.push_back(input.collection());
      if (input.collection()->schema != schema) schema = Schema();
    }
    const Step& added = first.pipeline->AddStep(std::move(step), {first.type});
    return PCollection<T>(added.outputs[0]).WithSchema(schema);
  });
}

}  // namespace joist
