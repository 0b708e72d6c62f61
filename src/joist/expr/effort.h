#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace joist::expr {

// While it lives, bounds the work that this thread does on values. An Arena alone cannot: lists
// share their items, so a value of a few bytes can take hours to compare.
class Effort {
 public:
  static constexpr std::int64_t kMostSteps = 250'000'000;

  // One within another also spends the outer one's steps.
  explicit Effort(std::int64_t steps = kMostSteps) : held_back_(left_ - std::min(left_, steps)) {
    left_ -= held_back_;
  }
  Effort(const Effort&) = delete;
  ~Effort() { left_ += held_back_; }

  // A step is one operation, item or character. Raises TimeoutError once none are left.
  static void Spend(std::size_t steps = 1) {
    left_ -= static_cast<std::int64_t>(steps);
    if (left_ < 0) [[unlikely]] {
      RaiseSpent();
    }
  }
  // For text that is compared, searched or copied in bulk.
  static void SpendOnBytes(std::size_t bytes) { Spend(1 + bytes / 64); }

 private:
  [[noreturn]] static void RaiseSpent();

  static inline constinit thread_local std::int64_t left_ =
      std::numeric_limits<std::int64_t>::max();
  std::int64_t held_back_;
};

// One level of a walk into a value. Raises RecursionError before the stack can run out.
class Descent {
 public:
  static constexpr int kDeepest = 1'000;

  Descent();
  Descent(const Descent&) = delete;
  ~Descent();
};

}  // namespace joist::expr
