#include "joist/transforms/core/create.h"

namespace joist {

PTransform<Pipeline&, PCollection<std::string>> Impulse() {
  return {"Impulse", [](Pipeline& pipeline) {
            const Step& step =
                pipeline.AddStep({.kind = Step::kImpulse}, {ElementType::Of<std::string>()});
            return PCollection<std::string>(step.outputs[0]);
          }};
}

}  // namespace joist
