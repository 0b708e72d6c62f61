#pragma once

// Between stages, elements are records: a key and a value, each with its length before it. They
// never leave the process, so the layout is free to change.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "joist/exec/block_store.h"
#include "joist/model/bytes.h"
#include "joist/model/window.h"

namespace joist::embedded {

struct RecordBlock {
  std::shared_ptr<const exec::Block> bytes;
  std::size_t count = 0;
};
using RecordBlocks = std::vector<RecordBlock>;

// Calls `visit(key, value)` for each record.
template <typename Visit>
void ForEachRecord(std::string_view records, const Visit& visit) {
  for (ByteReader in(records); !in.empty();) {
    const std::string_view key = in.Sized();
    visit(key, in.Sized());
  }
}

// The views last only for the call.
template <typename Visit>
void ForEachRecord(const RecordBlocks& blocks, const Visit& visit) {
  std::string buffer;
  for (const RecordBlock& block : blocks) ForEachRecord(block.bytes->Read(buffer), visit);
}

// An element that is not being grouped has its Meta as its key. The default one takes no bytes.
std::string MetaKey(const Meta& meta);
Meta MetaOf(std::string_view key);

// An element to be grouped has its window at the end of its key, unless all have the global one.
inline constexpr std::size_t kWindowBytes = sizeof(Window);
std::string_view WindowSuffix(const Window& window);
Window WindowOf(std::string_view key);
inline std::string_view WithoutWindow(std::string_view key) {
  return key.substr(0, key.size() - kWindowBytes);
}

// The partition, of `count`, for a key. Each seed divides keys differently.
std::size_t PartitionOf(std::string_view key, std::size_t count, std::uint64_t seed = 0);

// Gathers records into blocks, apart for each partition.
class RecordWriter {
 public:
  // The buffers of all partitions together take about `buffer_bytes`. `cap` is for the store.
  RecordWriter(exec::BlockStore& store, std::size_t partitions, std::size_t buffer_bytes,
               std::size_t cap = SIZE_MAX);

  void Add(std::size_t partition, std::string_view key, std::string_view value);
  // Ends the partition's block here.
  void Seal(std::size_t partition);
  std::size_t unsealed(std::size_t partition) const { return buffers_[partition].count; }

  // The blocks of each partition. The writer can then be used again.
  std::vector<RecordBlocks> Finish();

 private:
  struct Buffer {
    ByteWriter bytes;
    std::size_t count = 0;
  };

  exec::BlockStore& store_;
  std::size_t block_bytes_;
  std::size_t cap_;
  std::vector<Buffer> buffers_;
  std::vector<RecordBlocks> blocks_;
};

}  // namespace joist::embedded
