#pragma once

// The Beam model on vectors, written to be obviously right. It shares no logic with the runner.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "joist/model/windowing.h"

namespace joist::reference {

struct Element {
  auto operator<=>(const Element&) const = default;

  std::int64_t key = 0;
  std::int64_t value = 0;
  Timestamp time;
  Window window;
};
using Elements = std::vector<Element>;
using Values = std::vector<std::int64_t>;

inline Elements AssignWindows(const Elements& input, const WindowFn& fn) {
  Elements output;
  for (Element e : input) {
    const auto add = [&](Window window) { output.push_back({e.key, e.value, e.time, window}); };
    if (fn.kind == WindowFn::kGlobal) add({});
    if (fn.kind == WindowFn::kSessions) add({e.time, e.time + fn.size});
    if (fn.kind != WindowFn::kSliding) continue;
    for (Timestamp start = e.time; start + fn.size > e.time; --start.millis) {
      if ((start - fn.offset).millis % fn.period.millis == 0) add({start, start + fn.size});
    }
  }
  return output;
}

// Widens the overlapping windows of each key until none overlap.
inline void MergeSessions(Elements& elements) {
  for (bool changed = true; changed;) {
    changed = false;
    for (Element& a : elements) {
      for (Element& b : elements) {
        if (a.key != b.key || a.window == b.window) continue;
        if (a.window.start >= b.window.end || b.window.start >= a.window.end) continue;
        a.window = b.window = {std::min(a.window.start, b.window.start),
                               std::max(a.window.end, b.window.end)};
        changed = true;
      }
    }
  }
}

// One element for each key and window, whose value is what `fold` makes of the group's.
inline Elements Group(Elements input, bool sessions,
                      const std::function<std::int64_t(const Values&)>& fold) {
  if (sessions) MergeSessions(input);
  std::map<std::tuple<std::int64_t, Window>, Values> groups;
  for (const Element& e : input) groups[{e.key, e.window}].push_back(e.value);
  Elements output;
  for (const auto& [id, values] : groups) {
    const auto& [key, window] = id;
    output.push_back({key, fold(values), window.end - Millis(1), window});
  }
  return output;
}

}  // namespace joist::reference
