#include "joist/embedded/trigger_state.h"

#include <algorithm>

namespace joist::embedded {

TriggerState::TriggerState(const Trigger& trigger)
    : trigger_(&trigger), children_(trigger.children.begin(), trigger.children.end()) {}

std::size_t TriggerState::Current() const {
  if (trigger_->kind == Trigger::kWatermark) return fired_on_time_ ? 1 : 0;
  return std::ranges::find(children_, false, &TriggerState::finished_) - children_.begin();
}

void TriggerState::OnElement(Moment moment) {
  if (finished_) return;
  ++count_;
  if (trigger_->kind == Trigger::kProcessingTime) {
    deadline_ = std::min(deadline_, moment.now + Millis(trigger_->amount));
  } else if (trigger_->kind == Trigger::kWatermark || trigger_->kind == Trigger::kEach) {
    children_[Current()].OnElement(moment);
  } else {
    for (TriggerState& child : children_) child.OnElement(moment);
  }
}

bool TriggerState::ShouldFire(Moment moment) const {
  const auto fires = [&](const TriggerState& child) { return child.ShouldFire(moment); };
  if (finished_) return false;
  switch (trigger_->kind) {
    case Trigger::kDefault:
      return moment.window_ended;
    case Trigger::kNever:
      return false;
    case Trigger::kCount:
      return count_ >= trigger_->amount;
    case Trigger::kProcessingTime:
      return moment.now >= deadline_;
    case Trigger::kWatermark:
      return (moment.window_ended && !fired_on_time_) || fires(children_[Current()]);
    case Trigger::kEach:
      return fires(children_[Current()]);
    case Trigger::kAll:
      return std::ranges::all_of(children_, fires);
    default:
      return std::ranges::any_of(children_, fires);
  }
}

void TriggerState::OnFire(Moment moment) {
  const auto fire_repeatedly = [&](TriggerState& child) {
    child.OnFire(moment);
    if (child.finished_) child.Reset();
  };
  switch (trigger_->kind) {
    case Trigger::kDefault:
      return;
    case Trigger::kRepeatedly:
      return fire_repeatedly(children_[0]);
    case Trigger::kWatermark:
      if (!moment.window_ended || fired_on_time_) return fire_repeatedly(children_[Current()]);
      fired_on_time_ = true;
      finished_ = trigger_->children[1].kind == Trigger::kNever;
      return;
    case Trigger::kEach:
      children_[Current()].OnFire(moment);
      finished_ = Current() == children_.size();
      return;
    case Trigger::kOrFinally:
      finished_ = children_[1].ShouldFire(moment);
      if (!finished_) children_[0].OnFire(moment);
      finished_ |= children_[0].finished_;
      return;
    default:
      finished_ = true;
  }
}

void TriggerState::Merge(const TriggerState& other, Moment moment) {
  count_ += other.count_;
  deadline_ = std::min(deadline_, other.deadline_);
  // A session that has grown past the watermark will end again.
  const bool reopened = trigger_->kind == Trigger::kWatermark && !moment.window_ended;
  fired_on_time_ = !reopened && (fired_on_time_ || other.fired_on_time_);
  finished_ = !reopened && (finished_ || other.finished_);
  for (std::size_t i = 0; i < children_.size(); ++i) children_[i].Merge(other.children_[i], moment);
}

Timestamp TriggerState::NextDeadline(Timestamp now) const {
  Timestamp next = deadline_ > now ? deadline_ : Timestamp::Max();
  for (const TriggerState& child : children_) next = std::min(next, child.NextDeadline(now));
  return next;
}

}  // namespace joist::embedded
