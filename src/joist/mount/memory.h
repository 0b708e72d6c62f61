#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "joist/base/byte_budget.h"

namespace joist::mount {

// Bytes from Memory, which get back there with their last owner.
using Buffer = std::shared_ptr<char[]>;

// A mount's one budget. A quarter is kept for transfers that a program waits for. The rest goes to
// metadata, which may take half of the whole, and to reading ahead and writing behind, which do
// without when it runs out. Buffers are reused, because fresh pages cost more than filling them.
// Thread-safe. Must outlive its buffers.
class Memory {
 public:
  explicit Memory(std::size_t limit) : limit_(limit), admitted_(limit / 4) {}
  ~Memory();

  // Waits for leave to Take() this much. Whoever holds one such lease must not wait for another.
  [[nodiscard]] ByteLease Admit(std::size_t bytes) { return admitted_.Lease(bytes); }
  Buffer Take(std::size_t bytes);
  // For work that nobody waits for yet. Null when there is no room.
  Buffer TryTake(std::size_t bytes);

  void CountMetadata(std::int64_t change) { metadata_ += change; }
  std::size_t metadata() const { return static_cast<std::size_t>(metadata_.load()); }
  std::size_t limit() const { return limit_; }
  std::size_t in_buffers() const;

  // Frees the buffers that have lain unused since the last call. Returns whether TryTake() has
  // refused anybody since then.
  bool Tidy();

 private:
  struct Shelf {
    std::vector<char*> buffers;
    std::size_t fewest = 0;  // Since the last Tidy().
  };

  Buffer TakeLocked(std::size_t size);
  void FreeLocked(std::size_t size, Shelf& shelf, std::size_t count);
  std::size_t RoomLocked() const;

  const std::size_t limit_;
  ByteBudget admitted_;
  std::atomic<std::int64_t> metadata_ = 0;
  mutable std::mutex mutex_;
  std::map<std::size_t, Shelf> shelves_;  // By size.
  std::size_t lent_ = 0;
  std::size_t shelved_ = 0;
  bool refused_ = false;
};

}  // namespace joist::mount
