#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "joist/exec/block_store.h"
#include "joist/model/iterable.h"

namespace joist::exec {

// Gathers encoded values, of any total size, to be read as an Iterable.
class ValueLog {
 public:
  void Append(std::string_view value, BlockStore& store);
  void Append(ValueLog other, BlockStore& store);
  // Hands what is held here to the store, which may put it on disk.
  void Seal(BlockStore& store);

  // The values so far. Later changes do not show in it.
  EncodedValues Snapshot(Schema schema) const;

 private:
  std::vector<std::shared_ptr<const Block>> blocks_;
  std::string tail_;
  std::size_t count_ = 0;
};

}  // namespace joist::exec
