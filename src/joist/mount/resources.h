#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "joist/base/thread_pool.h"
#include "joist/mount/disk_cache.h"
#include "joist/mount/memory.h"
#include "joist/mount/settings.h"

namespace joist::mount {

// What all parts of one mount share.
struct Resources {
  // `chosen` has its machine defaults. Throws Error.
  explicit Resources(Settings chosen);

  // Ends the work that nobody waits for, and waits for the rest. Nothing may be posted afterwards.
  void Stop();

  const Settings settings;
  Memory memory;
  // The most that one file has in flight. More than the cores can take only wastes memory.
  const std::size_t window;
  std::atomic<int> streams = 0;  // That are reading ahead.
  std::atomic<bool> stopping = false;
  std::unique_ptr<DiskCache> cache;  // Null without one.
  // Tells the kernel to ask again for an inode's attributes. Never blocks.
  std::function<void(std::uint64_t number)> expire = [](std::uint64_t /*number*/) {};

  // A task may post only to a later pool.
  std::unique_ptr<ThreadPool> uploads;
  std::unique_ptr<ThreadPool> downloads;
  std::unique_ptr<ThreadPool> listings;
  std::unique_ptr<ThreadPool> chores;  // Deleting parts, and completing cached objects.
  std::unique_ptr<ThreadPool> probes;  // Short requests that a program waits for.
};

}  // namespace joist::mount
