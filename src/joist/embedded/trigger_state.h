#pragma once

#include <cstdint>
#include <vector>

#include "joist/model/windowing.h"

namespace joist::embedded {

// How far a trigger has come in one window of one key.
class TriggerState {
 public:
  struct Moment {
    bool window_ended = false;  // Whether the watermark has passed the window's end.
    Timestamp now;              // Processing time.
  };

  // The trigger must outlive it.
  explicit TriggerState(const Trigger& trigger);

  void OnElement(Moment moment);
  bool ShouldFire(Moment moment) const;
  void OnFire(Moment moment);
  // Takes in the state of a session that joins this one.
  void Merge(const TriggerState& other, Moment moment);

  // A finished trigger never fires again.
  bool finished() const { return finished_; }
  // The earliest processing time after `now` at which ShouldFire may change. Max() if none.
  Timestamp NextDeadline(Timestamp now) const;

 private:
  void Reset() { *this = TriggerState(*trigger_); }
  // The child that elements go to, for the kinds that have one at a time.
  std::size_t Current() const;

  const Trigger* trigger_;
  std::vector<TriggerState> children_;
  std::int64_t count_ = 0;
  Timestamp deadline_ = Timestamp::Max();
  bool fired_on_time_ = false;
  bool finished_ = false;
};

}  // namespace joist::embedded
