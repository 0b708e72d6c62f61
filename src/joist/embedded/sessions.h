#pragma once

#include <algorithm>
#include <iterator>
#include <map>

#include "joist/model/window.h"

namespace joist::embedded {

// Removes from `sessions`, which do not overlap each other, those that overlap `window`. Calls
// `absorb(entry)` for each, and returns the window that spans them all.
template <typename T, typename Absorb>
Window ExtractOverlapping(std::map<Window, T>& sessions, Window window, const Absorb& absorb) {
  auto it = sessions.lower_bound(window);
  if (it != sessions.begin() && std::prev(it)->first.end > window.start) --it;
  while (it != sessions.end() && it->first.start < window.end) {
    window = {std::min(window.start, it->first.start), std::max(window.end, it->first.end)};
    absorb(*it);
    it = sessions.erase(it);
  }
  return window;
}

}  // namespace joist::embedded
