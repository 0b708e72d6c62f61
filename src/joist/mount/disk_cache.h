#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/mount/memory.h"
#include "joist/mount/objects.h"
#include "joist/mount/settings.h"
#include "joist/mount/sparse_file.h"
#include "joist/storage/descriptor.h"

namespace joist::mount {

// Whole objects on a local disk, with the least recently used going first. Thread-safe. Must
// outlive what it hands out.
//
// Format 1: CACHE_DIR/joist-1/BUCKET.N/KEY holds an object's bytes and nothing else, so that the
// kernel can serve them itself. KEY is the first 32 hexadecimal digits of the SHA-256 of
// "BUCKET\nOBJECT\nGENERATION\nSIZE\nCRC32C", in decimal, so an entry is never out of date. It gets
// that name only once it is verified and on the disk. Its mtime is when it was last used. A mount
// locks the first free N. A mount of all buckets has "_" for BUCKET in the folder's name.
class DiskCache {
  using Key = std::array<char, 32>;

 public:
  // A cached object, which stays in the cache while this lives.
  using Entry = std::shared_ptr<const storage::Descriptor>;

  // An object on its way into the cache, with its room reserved. A failing disk only ends the
  // filling. Thread-safe.
  class Filling {
   public:
    Filling(DiskCache& cache, const Key& key, Version version, storage::Descriptor file)
        : cache_(cache), key_(key), version_(std::move(version)), file_(std::move(file)) {}
    ~Filling();

    // Returns true, once, when the object is whole and should be given to Finish().
    bool Add(std::uint64_t offset, std::string_view bytes);
    void Finish();
    // False when some of the range is missing.
    bool Read(std::uint64_t offset, std::span<char> buffer) const;
    // What is missing of a range. Nothing, after a failure.
    std::vector<Range> Gaps(Range range) const;
    bool IsHalfDone() const;

   private:
    DiskCache& cache_;
    const Key key_;
    const Version version_;
    const storage::Descriptor file_;
    mutable std::mutex mutex_;
    RangeSet held_;
    bool failed_ = false;
    bool published_ = false;
  };

  // Throws Error.
  DiskCache(const Settings& settings, Memory& memory);

  // Null when it is not cached.
  Entry Open(const Source& source);
  // Null when there is no room, or the object is there or on its way.
  std::shared_ptr<Filling> Start(const Source& source);

 private:
  struct Item {
    std::uint64_t bytes = 0;
    int users = 0;
    bool whole = false;
    std::list<Key>::iterator age;  // In unused_, while it has no users.
  };
  using Items = std::map<Key, Item>;

  static Key KeyOf(const Source& source);
  std::string PathOf(const Key& key) const;
  void Load();
  Items::iterator InsertLocked(const Key& key, std::uint64_t size);
  void EraseLocked(Items::iterator item);
  bool MakeRoomLocked(std::uint64_t bytes);
  void Release(const Key& key, bool keep);

  Memory& memory_;
  std::string folder_;
  storage::Descriptor lock_;
  std::uint64_t limit_ = 0;
  std::mutex mutex_;
  Items items_;
  std::list<Key> unused_;  // The oldest first.
  std::uint64_t bytes_ = 0;
  std::uint64_t unused_bytes_ = 0;
};

}  // namespace joist::mount
