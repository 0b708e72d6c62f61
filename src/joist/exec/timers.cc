#include "joist/exec/timers.h"

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist::exec {

Timer ExpiryTimer(const Windowing& windowing, Window window) {
  return {.domain = Timer::kWindowExpiration,
          .time = windowing.Expiry(window) - Millis(1),
          .output_timestamp = window.max_timestamp()};
}

void CheckTimer(const Timer& timer, Timestamp expiry) {
  if (timer.domain != Timer::kEventTime || timer.time < expiry) return;
  throw UsageError(Formatted("the timer \"{}\" is set for {}, when its window has expired",
                             timer.tag, ToString(timer.time)),
                   {.help = "the window's last instant is window().max_timestamp()"});
}

}  // namespace joist::exec
