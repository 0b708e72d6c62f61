#include "joist/embedded/records.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "joist/base/units.h"
#include "joist/exec/key_table.h"
#include "joist/model/window_coders.h"

namespace joist::embedded {

std::string MetaKey(const Meta& meta) {
  return meta == Meta() ? "" : Encode(std::tuple(meta.timestamp, meta.window, meta.pane));
}

Meta MetaOf(std::string_view key) {
  if (key.empty()) return {};
  return std::make_from_tuple<Meta>(Decode<std::tuple<Timestamp, Window, Pane>>(key));
}

std::string_view WindowSuffix(const Window& window) {
  return {reinterpret_cast<const char*>(&window), kWindowBytes};
}

Window WindowOf(std::string_view key) {
  Window window;
  std::memcpy(static_cast<void*>(&window), key.data() + key.size() - kWindowBytes, kWindowBytes);
  return window;
}

std::size_t PartitionOf(std::string_view key, std::size_t count, std::uint64_t seed) {
  return ((exec::HashBytes(key, seed) >> 32) * count) >> 32;
}

RecordWriter::RecordWriter(exec::BlockStore& store, std::size_t partitions,
                           std::size_t buffer_bytes, std::size_t cap)
    : store_(store),
      block_bytes_(std::clamp<std::size_t>(buffer_bytes / partitions / 2, 256, 64 * kKiB)),
      cap_(cap),
      buffers_(partitions),
      blocks_(partitions) {}

void RecordWriter::Add(std::size_t partition, std::string_view key, std::string_view value) {
  Buffer& buffer = buffers_[partition];
  if (buffer.bytes.size() + key.size() + value.size() > block_bytes_) Seal(partition);
  buffer.bytes.Sized(key);
  buffer.bytes.Sized(value);
  ++buffer.count;
  if (buffer.bytes.size() >= block_bytes_) return Seal(partition);
  // The processor cannot follow hundreds of streams of writes, so fetch this one's next lines.
  for (std::size_t next = buffer.bytes.size(), line = 1; line <= 2; ++line) {
    __builtin_prefetch(
        buffer.bytes.view().data() + std::min(next + 64 * line, buffer.bytes.capacity()), 1);
  }
}

void RecordWriter::Seal(std::size_t partition) {
  Buffer& buffer = buffers_[partition];
  if (buffer.count == 0) return;
  blocks_[partition].push_back({store_.Put(buffer.bytes.view(), cap_), buffer.count});
  buffer.count = 0;
  buffer.bytes.Clear();
  if (buffer.bytes.capacity() > 2 * block_bytes_) buffer.bytes = ByteWriter();
}

std::vector<RecordBlocks> RecordWriter::Finish() {
  for (std::size_t partition = 0; partition < buffers_.size(); ++partition) Seal(partition);
  return std::exchange(blocks_, std::vector<RecordBlocks>(buffers_.size()));
}

}  // namespace joist::embedded
