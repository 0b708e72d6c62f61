#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <stop_token>

#include "joist/storage/rest_client.h"

namespace joist::storage::gcs {

// False when it was cut short.
inline bool Sleep(std::chrono::microseconds time, const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  return !std::condition_variable_any().wait_for(lock, stop, time,
                                                 [&] { return stop.stop_requested(); });
}

// The pauses between the attempts at one call.
class Backoff {
 public:
  explicit Backoff(const Retries& retries) : retries_(retries), pause_(retries.first_pause) {}

  // Waits before the next attempt. False, at once, when there is to be none.
  bool Pause(const std::stop_token& stop = {}) {
    if (++failures_ >= retries_.attempts) return false;
    std::random_device random;
    Sleep(std::chrono::duration_cast<std::chrono::microseconds>(
              pause_ * std::uniform_real_distribution(0.5, 1.0)(random)),
          stop);
    pause_ = std::min(2 * pause_, retries_.longest_pause);
    return true;
  }

 private:
  Retries retries_;
  std::chrono::milliseconds pause_;
  int failures_ = 0;
};

}  // namespace joist::storage::gcs
