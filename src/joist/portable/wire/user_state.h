#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "joist/exec/host.h"
#include "joist/exec/operator.h"
#include "joist/portable/wire/runner_state.h"

namespace joist::portable {

// Beam wants a step's state declared beforehand, and Joist's cells are named as the step runs. So
// every stateful step declares these bags, and a cell lies in the one that its name hashes to.
// The last holds the timers.
inline constexpr std::array<std::string_view, 9> kBags = {
    "cells0", "cells1", "cells2", "cells3", "cells4", "cells5", "cells6", "cells7", "timers"};
// By Timer::Domain. Window expiration is a timer of Joist's own, since few runners offer it.
inline constexpr std::array<std::string_view, 3> kTimerFamilies = {"event", "clock", "expiry"};

// One stateful step's state and timers, kept by the runner and cached during a bundle.
//
// Runners differ in the order in which they fire timers, and in whether they fire replaced ones. So
// the timers are also kept as state, and one from the runner only says that a time has come.
class UserState final : public exec::StateStore {
 public:
  using SendTimer = std::function<void(Timer::Domain family, std::string_view encoded)>;

  UserState(const Step& step, std::string transform, RunnerState& runner, std::size_t cache_bytes,
            SendTimer send_timer);

  // Fires what is due by the next timer in `in`. False if `in` holds no whole one.
  bool FireNext(Timer::Domain family, ByteReader& in, exec::Operator& step);
  // Hands all changes to the runner, and empties the cache.
  void Commit();

  void Select(std::string_view encoded_key, Window window) override;
  std::string_view Read(std::string_view cell) override;
  void Append(std::string_view cell, std::string_view bytes) override;
  void Clear(std::string_view cell) override;
  void SetTimer(Timer timer) override;
  void ClearTimer(std::string_view tag, Timer::Domain domain) override;

 private:
  using TimerName = std::pair<Timer::Domain, std::string>;

  struct Bag {
    std::map<std::string, std::string, std::less<>> cells;  // Once loaded.
    std::string added;                                      // As records, unless `rewrite` is set.
    bool loaded = false;
    bool rewrite = false;
  };

  struct Entry {
    std::string key;  // These two as the runner has them.
    std::string encoded_window;
    Window window;
    std::map<std::size_t, Bag> bags;
    std::set<std::pair<Timestamp, std::string>> event_queue;  // Once the timers are loaded.
    std::set<TimerName> to_send;
    bool expiry_set = false;
  };

  StateAddress AddressOf(const Entry& entry, std::size_t bag) const;
  void Open(std::string_view encoded_key, Window window);
  Bag& Load(std::size_t bag);
  Bag& LoadTimers();
  std::optional<Timer> TakeTimer(const TimerName& name);
  void Expire(std::string_view key, exec::Operator& step);
  void Send(const Entry& entry, const Timer& timer, bool clear);
  void Commit(const Entry& entry);

  const Step& step_;
  const Windowing& windowing_;
  std::string transform_;
  RunnerState& runner_;
  std::size_t cache_limit_;
  SendTimer send_timer_;

  std::unordered_map<std::string, Entry> entries_;
  Entry* selected_ = nullptr;
  std::size_t cached_bytes_ = 0;
  bool firing_ = false;
  ByteWriter scratch_;
};

}  // namespace joist::portable
