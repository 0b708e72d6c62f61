#include "joist/mount/resources.h"

#include <algorithm>
#include <utility>

#include "joist/base/units.h"

namespace joist::mount {

Resources::Resources(Settings chosen)
    : settings(std::move(chosen)),
      memory(settings.memory_limit),
      window(std::min(settings.memory_limit / 4, 16 * kMiB * std::clamp(settings.cores, 2, 32))) {
  if (!settings.cache_dir.empty() && settings.cache_bytes > 0) {
    cache = std::make_unique<DiskCache>(settings, memory);
  }
  uploads = std::make_unique<ThreadPool>(std::clamp(4 * settings.cores, 16, 64));
  downloads = std::make_unique<ThreadPool>(std::clamp(16 * settings.cores, 64, 192));
  listings = std::make_unique<ThreadPool>(16);
  chores = std::make_unique<ThreadPool>(8);
  probes = std::make_unique<ThreadPool>(std::clamp(4 * settings.cores, 16, 64));
}

void Resources::Stop() {
  stopping = true;
  for (std::unique_ptr<ThreadPool>* pool : {&uploads, &downloads, &listings, &chores, &probes}) {
    pool->reset();
  }
}

}  // namespace joist::mount
