#include "joist/transforms/core/window_into.h"

namespace joist::internal {

Collection* AddWindowInto(const Collection& input, Windowing windowing) {
  const Triggering& triggering = windowing.triggering;
  const std::string step = "step \"" + input.pipeline->scope() + "\"";
  if (triggering.allowed_lateness < Duration()) {
    throw UsageError(step + " has a negative allowed lateness");
  }
  if (!triggering.allow_unsafe_trigger &&
      triggering.trigger.MayFinishEarly(triggering.allowed_lateness)) {
    throw UsageError(step + " has a trigger that may finish early and drop what follows",
                     {.help = "wrap it in Repeatedly(), or set allow_unsafe_trigger"});
  }
  Collection* output =
      input.pipeline->AddStep({.kind = Step::kWindowInto, .inputs = {&input}}, {input.type})
          .outputs[0];
  output->schema = input.schema;
  output->windowing = std::move(windowing);
  return output;
}

}  // namespace joist::internal
