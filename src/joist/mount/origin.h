#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "joist/mount/objects.h"
#include "joist/mount/resources.h"

namespace joist::mount {

// Downloads ranges of one generation of an object, and fills the disk cache with them on the way.
// Thread-safe.
class Origin {
 public:
  Origin(Resources& resources, Source source) : resources_(resources), source_(std::move(source)) {}
  // Has an object that is mostly cached completed.
  ~Origin();

  const Source& source() const { return source_; }

  // From now on, what is fetched is cached. With `whole`, so is the rest, in the background.
  void StartCaching(bool whole);

  // Fills `buffer`, unless `unwanted` becomes true first, and returns whether it did. Throws when
  // the generation is gone.
  bool Fetch(std::uint64_t offset, std::span<char> buffer,
             const std::atomic<bool>* unwanted = nullptr);
  // Offers the cache what Fetch() gave. Apart from it, so that a reader need not wait for the disk.
  void Keep(std::uint64_t offset, std::span<const char> bytes, bool may_wait);

 private:
  std::shared_ptr<DiskCache::Filling> filling();
  void CompleteInBackground();

  Resources& resources_;
  const Source source_;
  std::mutex mutex_;
  bool asked_to_cache_ = false;
  bool started_ = false;
  bool completing_ = false;
  std::shared_ptr<DiskCache::Filling> filling_;
};

}  // namespace joist::mount
