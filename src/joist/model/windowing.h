#pragma once

#include <cstdint>
#include <vector>

#include "joist/model/time.h"
#include "joist/model/window.h"

namespace joist {

// Gives each element its windows.
struct WindowFn {
  enum Kind { kGlobal, kSliding, kSessions };

  bool is_global() const { return kind == kGlobal; }
  // Replaces `windows` with those of an element at `time`.
  void Assign(Timestamp time, std::vector<Window>& windows) const;
  // The window that a side input is read in, for a main element in `main`.
  Window SideWindow(Window main) const;
  bool operator==(const WindowFn&) const = default;

  Kind kind = kGlobal;
  Duration size;  // For sessions, the gap.
  Duration period;
  Duration offset;
};

// These throw UsageError for a length that is not positive.
inline WindowFn GlobalWindows() { return {}; }
WindowFn FixedWindows(Duration size, Duration offset = {});
WindowFn SlidingWindows(Duration size, Duration period, Duration offset = {});
WindowFn Sessions(Duration gap);

// When a grouping step emits a pane of a window. The default fires when the watermark passes the
// window's end, and again for each late element.
struct Trigger {
  enum Kind {
    kDefault,
    kNever,
    kCount,
    kProcessingTime,
    kWatermark,   // Children: the early and the late trigger.
    kRepeatedly,  // One child.
    kAny,
    kAll,
    kEach,
    kOrFinally,  // Children: the main trigger and the one that ends it.
  };

  // For AfterWatermark(): fire by `trigger`, repeatedly, before or after the window's end.
  Trigger WithEarlyFirings(Trigger trigger) const;
  Trigger WithLateFirings(Trigger trigger) const;
  Trigger OrFinally(Trigger last) const;

  // Whether it can stop firing while its window is open, which drops the elements that follow.
  bool MayFinishEarly(Duration allowed_lateness) const;
  bool operator==(const Trigger&) const = default;

  Kind kind = kDefault;
  std::int64_t amount = 0;  // Elements, or milliseconds.
  std::vector<Trigger> children;
};

Trigger AfterWatermark();
Trigger AfterCount(std::int64_t elements);
// Fires `delay` after the pane's first element arrived.
Trigger AfterProcessingTime(Duration delay);
Trigger Repeatedly(Trigger trigger);
Trigger AfterAny(std::vector<Trigger> triggers);
Trigger AfterAll(std::vector<Trigger> triggers);
Trigger AfterEach(std::vector<Trigger> triggers);

// Whether a pane repeats the elements of the panes before it.
enum class Accumulation { kDiscarding, kAccumulating };

struct Triggering {
  bool operator==(const Triggering&) const = default;

  Trigger trigger;
  Accumulation accumulation = Accumulation::kDiscarding;
  Duration allowed_lateness;
  // Permits a trigger that may finish early, and so drop elements.
  bool allow_unsafe_trigger = false;
};

// Beam's windowing strategy.
struct Windowing {
  // Once the watermark reaches this, the window's state is gone and its elements are dropped.
  Timestamp Expiry(Window window) const;
  bool merges() const { return fn.kind == WindowFn::kSessions && !merged; }
  bool operator==(const Windowing&) const = default;

  WindowFn fn;
  Triggering triggering;
  bool merged = false;  // Whether a grouping has merged the sessions already.
};

}  // namespace joist
