#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace joist::exec {

// Bytes that never change, in memory or on disk. Thread-safe.
class Block {
 public:
  virtual ~Block() = default;

  virtual std::size_t size() const = 0;
  // Gives the bytes, which may be put in `buffer`. Throws Error.
  virtual std::string_view Read(std::string& buffer) const = 0;
};

// Keeps blocks in memory up to a limit, and the rest in files. The files have no names, so nothing
// is left of them however the process ends. Thread-safe. Blocks may outlive it.
class BlockStore {
 public:
  // A `disk_bytes` of zero sets no limit.
  BlockStore(std::size_t memory_bytes, std::string folder, std::uint64_t disk_bytes = 0);

  // Copies `bytes`, to memory if what is there then stays within both the limit and `cap`.
  // Throws Error when the disk is full.
  std::shared_ptr<const Block> Put(std::string_view bytes, std::size_t cap = SIZE_MAX);

  std::uint64_t spilled_bytes() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace joist::exec
