#include "joist/transforms/core/group_by_key.h"

namespace joist::internal {
namespace {

// The trigger for later groupings, which passes each pane on without waiting for more.
Trigger Continuation(Trigger trigger) {
  if (trigger.kind == Trigger::kCount) trigger.amount = 1;
  if (trigger.kind == Trigger::kProcessingTime) trigger.amount = 0;
  for (Trigger& child : trigger.children) child = Continuation(child);
  return trigger;
}

}  // namespace

Collection* AddGroupByKey(const Collection& input, const ElementType& output) {
  const Step& step =
      input.pipeline->AddStep({.kind = Step::kGroupByKey, .inputs = {&input}}, {output});
  Collection* groups = step.outputs[0];
  groups->schema = input.schema;
  groups->windowing.triggering.trigger = Continuation(input.windowing.triggering.trigger);
  // Sessions are final once merged: a later grouping by another key must not merge them again.
  groups->windowing.merged = input.windowing.fn.kind == WindowFn::kSessions;
  return groups;
}

}  // namespace joist::internal
