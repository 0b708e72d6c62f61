#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>

#include "joist/storage/gcs/location.h"

namespace joist::storage::gcs {

// A lock in a bucket: an empty object that its holder keeps writing anew. Its metadata names the
// holder's process and the term within which it will write again. Another process takes over at
// once if it can see that the holder is dead, and otherwise after watching a whole term pass.
class Lease {
 public:
  static constexpr std::chrono::seconds kTerm{30};

  // Null when a live process holds it. May wait for one term.
  static std::unique_ptr<Lease> TryTake(const Location& object);

  Lease(Location object, std::int64_t generation);
  ~Lease();

  const Location& object() const { return object_; }
  // Throws Error if another process has taken over, as after this machine slept. Thread-safe.
  void Confirm();

 private:
  void RenewIfOlderThan(std::chrono::nanoseconds age);
  void KeepRenewing(const std::stop_token& stop);

  const Location object_;
  std::mutex mutex_;
  std::int64_t generation_;
  std::chrono::system_clock::time_point renewed_;  // This clock runs on while a machine sleeps.
  std::jthread renewer_;
};

}  // namespace joist::storage::gcs
