#pragma once

#include <compare>
#include <cstdint>

#include "joist/model/time.h"

namespace joist {

// The interval [start, end) of event time. The default is the global window.
struct Window {
  bool is_global() const { return *this == Window(); }
  Timestamp max_timestamp() const { return end - Millis(1); }
  auto operator<=>(const Window&) const = default;

  Timestamp start = Timestamp::Min();
  Timestamp end = Timestamp::Max() - Hours(24) + Millis(1);
};

// Which firing of a window's trigger an element comes from.
struct Pane {
  enum Timing : std::uint8_t { kEarly, kOnTime, kLate, kUnknown };

  bool operator==(const Pane&) const = default;

  Timing timing = kUnknown;
  bool is_first = true;
  bool is_last = true;
  std::int64_t index = 0;
  std::int64_t on_time_index = 0;  // Counts the panes that are not early; -1 in an early one.
};

// What every element has besides its value. An element in several windows counts once in each.
struct Meta {
  bool operator==(const Meta&) const = default;

  Timestamp timestamp = Timestamp::Min();
  Window window;
  Pane pane;
};

}  // namespace joist
