#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "joist/embedded/resources.h"
#include "joist/exec/host.h"

namespace joist::embedded {

// The state and timers of one partition of a stateful step's keys, in memory. Changes can be undone
// until they are committed. Not thread-safe.
class StateTable final : public exec::StateStore {
 public:
  struct DueTimer {
    std::string key;
    Window window;
    Timer timer;
  };

  StateTable(const Windowing& windowing, Resources& resources)
      : windowing_(windowing), resources_(resources) {}

  void Select(std::string_view encoded_key, Window window) override;
  std::string_view Read(std::string_view cell) override;
  void Append(std::string_view cell, std::string_view bytes) override;
  void Clear(std::string_view cell) override;
  void SetTimer(Timer timer) override;
  void ClearTimer(std::string_view tag, Timer::Domain domain) override;

  bool IsDue(Timestamp watermark, Timestamp now) const;
  // Removes the next timer that is due. Each key and window has an expiration timer, its last.
  std::optional<DueTimer> TakeTimer(Timestamp watermark, Timestamp now);
  // Drops all that the selected key has in its window.
  void Expire();

  void Commit();
  void Rollback();
  // The earliest output timestamp of a processing-time timer, as of the last commit.
  Timestamp hold() const { return hold_; }

 private:
  using TimerName = std::pair<Timer::Domain, std::string>;
  struct Entry {
    std::map<std::string, std::string, std::less<>> cells;
    std::map<TimerName, Timer> timers;
  };
  // The time, the domain, the entry's key with its window, and the tag.
  using Queue = std::set<std::tuple<Timestamp, Timer::Domain, std::string, std::string>>;

  Queue& QueueOf(Timer::Domain domain);
  void Insert(const std::string& id, Entry entry);
  void Erase(const std::string& id);
  void Charge(std::int64_t bytes);

  const Windowing& windowing_;
  Resources& resources_;
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<std::string, std::optional<Entry>> undo_;  // As at the last commit.
  Queue event_queue_;
  Queue clock_queue_;
  std::string selected_id_;
  Entry* selected_ = nullptr;
  Timestamp hold_ = Timestamp::Max();
  std::int64_t uncharged_bytes_ = 0;
};

}  // namespace joist::embedded
