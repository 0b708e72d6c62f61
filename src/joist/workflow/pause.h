#pragma once

#include <chrono>
#include <thread>

#include "joist/base/error.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {

// Sleeps. Throws Cancelled soon after a stop is requested.
inline void Pause(double seconds, const StopRequested& stop) {
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + std::chrono::duration<double>(seconds);
       Clock::now() < end;) {
    if (stop()) throw Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace joist::workflow
