#pragma once

// The rules for timers that every host follows.

#include "joist/exec/host.h"

namespace joist::exec {

// The timer after which a key's state in `window` is gone.
Timer ExpiryTimer(const Windowing& windowing, Window window);

// Throws UsageError for a timer that would fire when its window has expired.
void CheckTimer(const Timer& timer, Timestamp expiry);

}  // namespace joist::exec
