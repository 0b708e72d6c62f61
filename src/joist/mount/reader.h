#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "joist/mount/objects.h"
#include "joist/mount/origin.h"
#include "joist/mount/resources.h"
#include "joist/mount/sparse_file.h"

namespace joist::mount {

// Bytes that stay valid while this lives.
struct Slice {
  Buffer owner;
  std::string_view bytes;
};

// Reads one generation of one object, for all who have it open. Thread-safe.
//
// A read that goes on where an earlier one ended continues that one's stream. Blocks are downloaded
// ahead of a stream, in parallel, within a window that grows while reads have to wait and is never
// large beside what the stream has read. Any other read downloads what it asks for, or as much as
// the latest streams have read, since the kernel splits a long read into many. A block is dropped
// once it has been read: the kernel then has its bytes.
class Reader {
 public:
  Reader(Resources& resources, Source source);
  ~Reader();

  const Source& source() const { return origin_->source(); }
  // Null when the disk cache lacks the object.
  DiskCache::Entry cached() const { return cached_; }

  // `range` lies within the object. The caller holds a lease from Memory::Admit().
  std::vector<Slice> Read(Range range);
  // Reads into the caller's memory, with no reading ahead.
  void Fetch(std::uint64_t offset, std::span<char> buffer);
  // Starts on the first `bytes`, for a program that is expected to open the file.
  void Prefetch(std::uint64_t bytes);

  // Gives up what was read ahead of streams that have stood still since `time`.
  void DropIdle(Clock::time_point time);
  std::uint64_t bytes_read() const;

 private:
  struct Block;
  struct Stream {
    std::uint64_t next = 0;   // Where its reads have got to.
    std::uint64_t ahead = 0;  // Where its blocks have.
    std::uint64_t run = 0;    // Bytes read since it last jumped,
    int reads = 0;            // in this many reads.
    std::uint64_t window = 0;
    std::uint64_t record = 0;  // How long it was expected to be.
    bool from_start = false;
    Clock::time_point used;
  };
  using Blocks = std::map<std::uint64_t, std::shared_ptr<Block>>;  // By offset. None overlap.

  Stream& FollowLocked(Range range);
  void StartLocked(Stream& stream, Range range);
  void WidenLocked(Stream& stream);
  void SetWindowLocked(Stream& stream, std::uint64_t window);
  void ExtendLocked(Stream& stream, std::uint64_t end, std::uint64_t block_size, bool post);
  void DropLocked(const Stream& stream, std::uint64_t before);
  Blocks::iterator FirstEndingAfterLocked(std::uint64_t offset);

  Resources& resources_;
  const DiskCache::Entry cached_;
  const std::shared_ptr<Origin> origin_;
  const std::uint64_t size_;
  mutable std::mutex mutex_;
  std::list<Stream> streams_;  // The latest first.
  Blocks blocks_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace joist::mount
