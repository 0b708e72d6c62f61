#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "joist/embedded/records.h"
#include "joist/embedded/resources.h"
#include "joist/embedded/trigger_state.h"
#include "joist/exec/value_log.h"
#include "joist/model/graph.h"

namespace joist::embedded {

struct FiredPane {
  std::string key;
  Meta meta;
  EncodedValues values;
};

// The windows that have not expired, for one partition of a streaming GroupByKey's keys. It buffers
// their values, runs their triggers, and gives their panes. Not thread-safe.
class OpenWindows {
 public:
  OpenWindows(const Step& step, Resources& resources) : step_(step), resources_(resources) {}

  // Whether Advance would do anything, even with no new records.
  bool IsDue(Timestamp watermark, Timestamp now) const;
  // The earliest timestamp of a pane that is still to give values that arrived on time.
  Timestamp hold() const { return holds_.empty() ? Timestamp::Max() : holds_.begin()->first; }
  // Adds records that arrived while the watermark was at `before`, then moves it to `after`.
  std::vector<FiredPane> Advance(const RecordBlocks& records, Timestamp before, Timestamp after,
                                 Timestamp now);

 private:
  // A window's places in the three sets of the same names. Max() means none.
  struct Marks {
    Timestamp event_alarm = Timestamp::Max();
    Timestamp clock_alarm = Timestamp::Max();
    Timestamp hold = Timestamp::Max();
  };
  struct Open {
    TriggerState trigger;
    exec::ValueLog values;
    bool has_news = false;         // Whether there are values that no pane has had.
    bool has_timely_news = false;  // Whether any of those came before the window's end.
    std::int64_t panes = 0;
    std::int64_t panes_not_early = 0;
    Marks marks;
  };
  using Id = std::pair<std::string, Window>;
  using Alarms = std::set<std::pair<Timestamp, Id>>;

  const Collection& input() const { return *step_.inputs[0]; }
  TriggerState::Moment MomentIn(Window window) const { return {watermark_ >= window.end, now_}; }

  void Add(Id id, std::string_view value);
  Open& FindOrOpen(Id& id);
  void Ring(Alarms& alarms, Timestamp time);
  void Evaluate(const Id& id);
  void Emit(const Id& id, Open& open, Pane::Timing timing, bool is_last);
  void Mark(const Id& id, Open& open, Marks marks);
  void Account();

  const Step& step_;
  Resources& resources_;
  std::unordered_map<std::string, std::map<Window, Open>> keys_;
  Alarms event_alarms_;  // One for each open window.
  Alarms clock_alarms_;
  Alarms holds_;

  // For the current call of Advance.
  Timestamp before_;
  Timestamp watermark_;
  Timestamp now_;
  std::set<Id> touched_;
  std::vector<FiredPane> fired_;
  std::int64_t dropped_ = 0;

  std::size_t added_bytes_ = 0;  // Since values were last handed to the block store.
  std::int64_t key_bytes_ = 0;
  std::int64_t charged_bytes_ = 0;
};

}  // namespace joist::embedded
