#pragma once

// The memory that this process's gs:// files share for their buffers. Thread-safe.
//
// Nothing waits for it. An open file always gets the megabyte or two that it needs to go on, and
// takes more, to read ahead or to upload larger chunks, only while there is room.

#include <cstddef>

#include "joist/base/byte_budget.h"

namespace joist::storage {

// 256 MB until it is set.
void SetBucketMemoryLimit(std::size_t bytes);
std::size_t BucketMemoryLimit();

bool BucketMemoryHasRoom(std::size_t bytes);
// Counts these bytes, whether or not there is room.
[[nodiscard]] ByteLease TakeBucketMemory(std::size_t bytes);

}  // namespace joist::storage
