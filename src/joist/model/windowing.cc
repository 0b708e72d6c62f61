#include "joist/model/windowing.h"

#include <algorithm>
#include <string>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/units.h"

namespace joist {
namespace {

constexpr std::int64_t kMostOverlappingWindows = 1'000'000;

Duration Positive(Duration duration, const std::string& what) {
  if (duration.millis <= 0) throw UsageError(what + " must be at least a millisecond");
  if (duration.millis > Timestamp::Max().millis)
    throw UsageError(what + " is longer than all of event time");
  return duration;
}

// The latest start of a sliding window that is not after `time`.
Timestamp LastStart(const WindowFn& fn, Timestamp time) {
  const std::int64_t period = fn.period.millis;
  return time - Millis((((time - fn.offset).millis % period) + period) % period);
}

Trigger Combined(Trigger::Kind kind, std::vector<Trigger> children) {
  if (children.empty()) throw UsageError("a composite trigger needs at least one trigger");
  return {.kind = kind, .children = std::move(children)};
}

Trigger WithFirings(Trigger watermark, std::size_t child, Trigger firings) {
  if (watermark.kind != Trigger::kWatermark) {
    throw UsageError("only AfterWatermark() takes early and late firings");
  }
  watermark.children[child] = std::move(firings);
  return watermark;
}

}  // namespace

void WindowFn::Assign(Timestamp time, std::vector<Window>& windows) const {
  windows.clear();
  if (kind == kGlobal) {
    windows.emplace_back();
  } else if (kind == kSessions) {
    windows.push_back({time, time + size});
  } else {
    for (Timestamp start = LastStart(*this, time); start + size > time; start = start - period) {
      windows.push_back({start, start + size});
    }
  }
}

Window WindowFn::SideWindow(Window main) const {
  if (is_global()) return {};
  // The earliest window that reaches as far as the main one.
  const Timestamp start = LastStart(*this, main.max_timestamp() - size) + period;
  return {start, start + size};
}

WindowFn FixedWindows(Duration size, Duration offset) { return SlidingWindows(size, size, offset); }

WindowFn SlidingWindows(Duration size, Duration period, Duration offset) {
  const WindowFn fn{.kind = WindowFn::kSliding,
                    .size = Positive(size, "a window's size"),
                    .period = Positive(period, "a window's period"),
                    .offset = offset};
  if ((size.millis - 1) / period.millis >= kMostOverlappingWindows) {
    throw UsageError(
        "each element would lie in more than " + CountOf(kMostOverlappingWindows, "window"),
        {.help = "choose a longer period or a smaller size"});
  }
  return fn;
}

WindowFn Sessions(Duration gap) {
  return {.kind = WindowFn::kSessions, .size = Positive(gap, "a session's gap")};
}

Trigger Trigger::WithEarlyFirings(Trigger trigger) const {
  return WithFirings(*this, 0, std::move(trigger));
}

Trigger Trigger::WithLateFirings(Trigger trigger) const {
  return WithFirings(*this, 1, std::move(trigger));
}

Trigger Trigger::OrFinally(Trigger last) const {
  return Combined(kOrFinally, {*this, std::move(last)});
}

bool Trigger::MayFinishEarly(Duration allowed_lateness) const {
  const auto finishes = [&](const Trigger& child) {
    return child.MayFinishEarly(allowed_lateness);
  };
  switch (kind) {
    case kCount:
    case kProcessingTime:
      return true;
    case kWatermark:
      return children[1].kind == kNever && allowed_lateness > Duration();
    case kAny:  // It finishes with the first firing of a child, even of one that repeats.
      return true;
    case kAll:
      return allowed_lateness > Duration() ||
             std::ranges::none_of(children, [](const Trigger& t) { return t == AfterWatermark(); });
    case kEach:
      return std::ranges::all_of(children, finishes);
    case kOrFinally:
      return finishes(children[0]) || children[1] != AfterWatermark() || finishes(children[1]);
    default:
      return false;
  }
}

Trigger AfterWatermark() {
  return Combined(Trigger::kWatermark, {{.kind = Trigger::kNever}, {.kind = Trigger::kNever}});
}

Trigger AfterCount(std::int64_t elements) {
  if (elements < 1) throw UsageError("AfterCount needs a count of at least 1");
  return {.kind = Trigger::kCount, .amount = elements};
}

Trigger AfterProcessingTime(Duration delay) {
  return {.kind = Trigger::kProcessingTime, .amount = delay.millis};
}

Trigger Repeatedly(Trigger trigger) { return Combined(Trigger::kRepeatedly, {std::move(trigger)}); }

Trigger AfterAny(std::vector<Trigger> triggers) {
  return Combined(Trigger::kAny, std::move(triggers));
}

Trigger AfterAll(std::vector<Trigger> triggers) {
  return Combined(Trigger::kAll, std::move(triggers));
}

Trigger AfterEach(std::vector<Trigger> triggers) {
  return Combined(Trigger::kEach, std::move(triggers));
}

Timestamp Windowing::Expiry(Window window) const {
  return std::min(window.end + triggering.allowed_lateness, Window().end);
}

}  // namespace joist
