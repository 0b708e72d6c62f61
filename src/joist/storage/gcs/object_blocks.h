#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "joist/base/units.h"
#include "joist/storage/bucket_memory.h"
#include "joist/storage/gcs/location.h"

namespace joist::storage::gcs {

inline constexpr std::uint64_t kBlockBytes = kMiB;

// One generation of an object, read in blocks that all its readers in this process share. Once
// every block has been fetched, by whichever readers, the object's checksum is verified.
// Thread-safe.
class ObjectBlocks : public std::enable_shared_from_this<ObjectBlocks> {
 public:
  // Lasts while a reader holds it, and a little longer.
  class Block {
   public:
    Block(std::shared_ptr<ObjectBlocks> object, std::uint64_t index)
        : object_(std::move(object)),
          index_(index),
          lease_(TakeBucketMemory(object_->SizeOf(index))) {}

    // Fetches the bytes, or waits for the thread that is doing so. Throws BucketError.
    std::string_view Load();

   private:
    friend class ObjectBlocks;

    const std::shared_ptr<ObjectBlocks> object_;
    const std::uint64_t index_;
    const ByteLease lease_;
    std::mutex mutex_;
    std::optional<std::string> bytes_;
  };

  // The latest generation. The request that finds it brings the first block.
  static std::shared_ptr<Block> OpenLatest(const Location& object);
  static std::shared_ptr<ObjectBlocks> Open(const Location& object, std::int64_t generation,
                                            std::uint64_t size);
  static const std::shared_ptr<ObjectBlocks>& Of(const Block& block) { return block.object_; }

  ObjectBlocks(Location object, std::int64_t generation, std::uint64_t size)
      : object_(std::move(object)), generation_(generation), size_(size) {}

  std::uint64_t size() const { return size_; }
  std::uint64_t count() const { return (size_ + kBlockBytes - 1) / kBlockBytes; }
  std::shared_ptr<Block> At(std::uint64_t index);
  // At(), and has another thread fetch the block unless it is dropped first.
  std::shared_ptr<Block> FetchAhead(std::uint64_t index);

 private:
  std::uint64_t SizeOf(std::uint64_t index) const {
    return std::min(size_ - index * kBlockBytes, kBlockBytes);
  }
  void Verify(std::uint64_t index, std::string_view bytes, const Served& served);

  const Location object_;
  const std::int64_t generation_;
  const std::uint64_t size_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<Block>> blocks_;
  std::uint64_t summed_ = 0;  // The blocks that `crc_` covers.
  std::uint32_t crc_ = 0;
  std::map<std::uint64_t, std::uint32_t> later_crcs_;
  bool verified_ = size_ == 0;
};

}  // namespace joist::storage::gcs
