#include "joist/model/time.h"

#include <chrono>

#include "joist/base/format.h"

namespace joist {

Timestamp Timestamp::Now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {std::chrono::duration_cast<std::chrono::milliseconds>(now).count()};
}

std::string ToString(Timestamp time) {
  // The calendar types hold years of 16 bits.
  constexpr Duration kCalendar = Hours(24LL * 365 * 30'000);
  if (time.millis < -kCalendar.millis) return "-inf";
  if (time.millis > kCalendar.millis) return "+inf";
  return Formatted("{:%FT%TZ}", std::chrono::sys_time(std::chrono::milliseconds(time.millis)));
}

}  // namespace joist
