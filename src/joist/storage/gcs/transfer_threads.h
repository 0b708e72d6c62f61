#pragma once

#include <functional>

namespace joist::storage::gcs {

// Runs `task`, which must not throw, on one of the threads that wait for buckets. They start as
// they are needed. Tasks that have not begun when the process ends are dropped.
void InBackground(std::move_only_function<void()> task);

}  // namespace joist::storage::gcs
