#include "joist/storage/bucket_memory.h"

#include <atomic>
#include <cstdint>

#include "joist/base/units.h"

namespace joist::storage {
namespace {

std::atomic<std::size_t> limit = 256 * kMiB;

// Only counts. Never destroyed, since reads ahead may still be under way when the process ends.
ByteBudget& Held() {
  static ByteBudget& held = *new ByteBudget(SIZE_MAX);
  return held;
}

}  // namespace

void SetBucketMemoryLimit(std::size_t bytes) { limit = bytes; }
std::size_t BucketMemoryLimit() { return limit; }

bool BucketMemoryHasRoom(std::size_t bytes) { return Held().used() + bytes <= limit; }
ByteLease TakeBucketMemory(std::size_t bytes) { return Held().Force(bytes); }

}  // namespace joist::storage
