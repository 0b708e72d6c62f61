#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace joist {

class ByteBudget;

// Bytes reserved from a ByteBudget, given back on destruction.
class ByteLease {
 public:
  ByteLease() = default;
  ByteLease(ByteLease&& other) noexcept
      : budget_(std::exchange(other.budget_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  ByteLease& operator=(ByteLease other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~ByteLease() { Resize(0); }

  // Records the true size of what is held. Always succeeds, even past the limit.
  void Resize(std::size_t bytes);
  std::size_t bytes() const { return bytes_; }

 private:
  friend class ByteBudget;
  ByteLease(ByteBudget* budget, std::size_t bytes) : budget_(budget), bytes_(bytes) {}

  ByteBudget* budget_ = nullptr;
  std::size_t bytes_ = 0;
};

// Caps the bytes that a step holds, in flight or queued. Thread-safe. Must outlive its leases.
// An idle budget grants any size, or one huge element would wait forever.
class ByteBudget {
 public:
  using Waker = std::function<void()>;

  explicit ByteBudget(std::size_t limit_bytes) : limit_(limit_bytes) {}

  // Never blocks: when the bytes do not fit, returns nullopt and calls `waker` once, with no lock
  // held, after some bytes come back. A retry may still lose to another caller.
  [[nodiscard]] std::optional<ByteLease> TryLease(std::size_t bytes, Waker waker = nullptr);
  // Waits until the bytes fit.
  [[nodiscard]] ByteLease Lease(std::size_t bytes);
  // Accounts for bytes that are held already, whether or not they fit.
  [[nodiscard]] ByteLease Force(std::size_t bytes);

  std::size_t limit() const { return limit_; }
  std::size_t used() const;

 private:
  friend class ByteLease;
  void Change(std::size_t from, std::size_t to);

  const std::size_t limit_;
  mutable std::mutex mutex_;
  std::size_t used_ = 0;
  std::vector<Waker> wakers_;
};

}  // namespace joist
