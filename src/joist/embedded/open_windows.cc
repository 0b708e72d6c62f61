#include "joist/embedded/open_windows.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "joist/embedded/sessions.h"
#include "joist/embedded/source.h"

namespace joist::embedded {
namespace {

constexpr std::int64_t kBytesPerWindow = 400;

}  // namespace

bool OpenWindows::IsDue(Timestamp watermark, Timestamp now) const {
  return (!event_alarms_.empty() && event_alarms_.begin()->first <= watermark) ||
         (!clock_alarms_.empty() && clock_alarms_.begin()->first <= now);
}

std::vector<FiredPane> OpenWindows::Advance(const RecordBlocks& records, Timestamp before,
                                            Timestamp after, Timestamp now) {
  before_ = watermark_ = before;
  now_ = now;
  ForEachRecord(records, [&](std::string_view key, std::string_view value) {
    Add({std::string(WithoutWindow(key)), WindowOf(key)}, value);
    if (added_bytes_ > resources_.table_bytes() / 16) Account();
  });
  watermark_ = after;
  for (const Id& id : std::exchange(touched_, {})) Evaluate(id);
  Ring(event_alarms_, after);
  Ring(clock_alarms_, now);
  Account();
  if (dropped_ > 0) resources_.metrics.Count(step_.name, kDroppedLate, std::exchange(dropped_, 0));
  return std::exchange(fired_, {});
}

void OpenWindows::Add(Id id, std::string_view value) {
  if (input().windowing.Expiry(id.second) <= watermark_) {
    ++dropped_;
    return;
  }
  Open& open = FindOrOpen(id);
  if (open.trigger.finished()) {
    ++dropped_;
  } else {
    open.values.Append(value, resources_.blocks);
    open.has_news = true;
    open.has_timely_news |= !MomentIn(id.second).window_ended;
    open.trigger.OnElement(MomentIn(id.second));
    added_bytes_ += value.size();
  }
  touched_.insert(std::move(id));
}

// Widens the window in `id` to the session that it joins.
OpenWindows::Open& OpenWindows::FindOrOpen(Id& id) {
  auto& [key, window] = id;
  std::map<Window, Open>& windows = keys_[key];
  if (const auto found = windows.find(window); found != windows.end()) return found->second;

  std::vector<std::pair<Window, Open>> parts;
  if (input().windowing.merges()) {
    window = ExtractOverlapping(windows, window, [&](auto& entry) {
      Mark({key, entry.first}, entry.second, {});
      touched_.erase({key, entry.first});
      parts.emplace_back(entry.first, std::move(entry.second));
    });
  }
  Open open{.trigger = TriggerState(input().windowing.triggering.trigger)};
  for (auto& [old_window, part] : parts) {
    open.trigger.Merge(part.trigger, MomentIn(window));
    open.values.Append(std::move(part.values), resources_.blocks);
    open.has_news |= part.has_news;
    open.has_timely_news |= part.has_timely_news;
    if (old_window == window) {
      open.panes = part.panes;
      open.panes_not_early = part.panes_not_early;
    }
  }
  return windows.emplace(window, std::move(open)).first->second;
}

void OpenWindows::Ring(Alarms& alarms, Timestamp time) {
  while (!alarms.empty() && alarms.begin()->first <= time) {
    const Id id = alarms.begin()->second;  // Evaluate removes the alarm.
    Evaluate(id);
  }
}

void OpenWindows::Evaluate(const Id& id) {
  const auto& [key, window] = id;
  const auto windows = keys_.find(key);
  Open& open = windows->second.at(window);
  const TriggerState::Moment moment = MomentIn(window);
  const Timestamp expiry = input().windowing.Expiry(window);
  const bool expired = watermark_ >= expiry;

  const bool fires = open.trigger.ShouldFire(moment);
  if (fires) open.trigger.OnFire(moment);
  Pane::Timing timing = Pane::kEarly;
  if (moment.window_ended) {
    timing = before_ < window.end || open.has_timely_news ? Pane::kOnTime : Pane::kLate;
  }
  // A trigger that fires at the window's end gives a pane even if it is empty.
  if ((open.has_news && (fires || expired)) || (fires && timing == Pane::kOnTime)) {
    Emit(id, open, timing, expired || open.trigger.finished());
  }

  if (!expired) {
    // Values that came on time must not be late for the steps that follow.
    const bool holds = moment.window_ended && open.has_timely_news;
    return Mark(id, open,
                {.event_alarm = moment.window_ended ? expiry : std::min(window.end, expiry),
                 .clock_alarm = open.trigger.NextDeadline(now_),
                 .hold = holds ? window.max_timestamp() : Timestamp::Max()});
  }
  Mark(id, open, {});
  windows->second.erase(window);
  if (windows->second.empty()) keys_.erase(windows);
}

void OpenWindows::Emit(const Id& id, Open& open, Pane::Timing timing, bool is_last) {
  const Pane pane{.timing = timing,
                  .is_first = open.panes == 0,
                  .is_last = is_last,
                  .index = open.panes++,
                  .on_time_index = timing == Pane::kEarly ? -1 : open.panes_not_early++};
  fired_.push_back({id.first,
                    {id.second.max_timestamp(), id.second, pane},
                    open.values.Snapshot(input().schema)});
  open.has_news = open.has_timely_news = false;
  const bool discards = input().windowing.triggering.accumulation == Accumulation::kDiscarding;
  if (discards || is_last) open.values = {};
}

void OpenWindows::Mark(const Id& id, Open& open, Marks marks) {
  const auto move = [&](Alarms& alarms, Timestamp& current, Timestamp time) {
    if (current == time) return;
    if (current != Timestamp::Max()) key_bytes_ -= id.first.size() * alarms.erase({current, id});
    if (time != Timestamp::Max() && alarms.emplace(time, id).second) key_bytes_ += id.first.size();
    current = time;
  };
  move(event_alarms_, open.marks.event_alarm, marks.event_alarm);
  move(clock_alarms_, open.marks.clock_alarm, marks.clock_alarm);
  move(holds_, open.marks.hold, marks.hold);
}

// Values go to the block store, and so to disk if need be. The windows themselves stay in memory.
void OpenWindows::Account() {
  const auto windows = static_cast<std::int64_t>(std::max(event_alarms_.size(), touched_.size()));
  const std::size_t share = resources_.options.memory_limit / 4 / resources_.partitions();
  if (added_bytes_ > std::max<std::size_t>(share, windows * kBytesPerWindow) ||
      added_bytes_ > resources_.table_bytes() / 16) {
    for (auto& of_key : std::views::values(keys_)) {
      for (Open& open : std::views::values(of_key)) open.values.Seal(resources_.blocks);
    }
    added_bytes_ = 0;
  }
  const std::int64_t bytes = windows * kBytesPerWindow + 2 * key_bytes_;
  resources_.ChargeState(bytes - std::exchange(charged_bytes_, bytes));
}

}  // namespace joist::embedded
