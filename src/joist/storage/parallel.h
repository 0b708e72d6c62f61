#pragma once

#include <cstddef>
#include <functional>

namespace joist::storage {

// Enough requests at once to hide a bucket's latency.
inline constexpr int kRequestsAtOnce = 32;

// Calls `task` with 0 to `count` - 1 in order, on up to `threads` threads, the caller's among them.
// After a failure it starts no more tasks, waits for the others, and throws that failure.
void InParallel(std::size_t count, int threads, const std::function<void(std::size_t)>& task);

}  // namespace joist::storage
