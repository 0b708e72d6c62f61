#pragma once

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

#include "joist/storage/rest_client.h"

namespace joist::storage::gcs {

// The pauses between the attempts at one call.
class Backoff {
 public:
  explicit Backoff(const Retries& retries) : retries_(retries), pause_(retries.first_pause) {}

  // Waits before the next attempt. False, at once, when there is to be none.
  bool Pause() {
    if (++failures_ >= retries_.attempts) return false;
    std::random_device random;
    std::this_thread::sleep_for(pause_ * std::uniform_real_distribution(0.5, 1.0)(random));
    pause_ = std::min(2 * pause_, retries_.longest_pause);
    return true;
  }

 private:
  Retries retries_;
  std::chrono::milliseconds pause_;
  int failures_ = 0;
};

}  // namespace joist::storage::gcs
