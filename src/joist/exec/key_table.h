#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "joist/model/bytes.h"

namespace joist::exec {

std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed = 0);

// Numbers distinct byte strings 0, 1, 2... in the order in which they first appear, so that what
// belongs to each can be kept in a plain array. The core of combining and of grouping.
class KeyTable {
 public:
  KeyTable();

  // Writes the number of each key. Many keys at a time let their cache misses overlap.
  void Number(std::span<const std::string_view> keys, std::uint32_t* numbers);

  std::size_t size() const { return ends_.size() - 1; }
  std::string_view key(std::size_t number) const {
    return {keys_.view().data() + ends_[number], ends_[number + 1] - ends_[number]};
  }
  // The memory needed, counting the next growth if it is near.
  std::size_t bytes() const;
  // Forgets the keys, and keeps room for as many as there were.
  void Clear();

 private:
  // A key of up to 16 bytes is told by its words and length alone; a longer one has its hash there.
  struct Slot {
    std::uint64_t low;
    std::uint64_t high;
    std::uint32_t length;
    std::uint32_t number_plus_one;  // Zero in an empty slot.
  };

  static Slot Summarize(std::string_view key);
  std::size_t Home(const Slot& slot) const;
  std::uint32_t FindOrAdd(const Slot& wanted, std::size_t home, std::string_view bytes);
  void Allocate(std::size_t capacity);
  void Grow();

  std::unique_ptr<Slot[], void (*)(void*)> slots_;
  std::size_t capacity_ = 0;
  std::uint64_t seed_;
  ByteWriter keys_;
  std::vector<std::size_t> ends_;
};

}  // namespace joist::exec
