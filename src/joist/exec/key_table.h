#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "joist/exec/huge_pages.h"
#include "joist/model/bytes.h"

namespace joist::exec {

std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed = 0);

// Numbers distinct byte strings 0, 1, 2... in the order in which they first appear, so that what
// belongs to each can be kept in a plain array. The core of combining and of grouping.
class KeyTable {
 public:
  // Callers start another table by this size; twice as many keys throw Error.
  static constexpr std::size_t kMostKeys = 1 << 27;

  explicit KeyTable(std::size_t expected_keys = 0);

  // Writes the number of each key. Many keys at a time let their cache misses overlap.
  void Number(std::span<const std::string_view> keys, std::uint32_t* numbers);
  // The same without adding any: an unknown key gets kAbsent. Threads may call it at once.
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};
  void Find(std::span<const std::string_view> keys, std::uint32_t* numbers) const;

  std::size_t size() const { return ends_.size() - 1; }
  std::string_view key(std::size_t number) const {
    return {keys_.view().data() + ends_[number], ends_[number + 1] - ends_[number]};
  }
  // The memory needed, counting the next growth if it is near.
  std::size_t bytes() const;
  // Forgets the keys, and keeps room for as many as there were.
  void Clear();

 private:
  // Four share a cache line. A key of up to 12 bytes is told by its slot alone; a longer one has
  // its hash there. All zeros is an empty slot.
  struct Slot {
    std::uint64_t low;   // Eight bytes of the key.
    std::uint64_t high;  // From the top: the number in 28 bits, the length in 4, four more bytes.
  };

  static Slot Summarize(std::string_view key, std::uint64_t seed);
  // The index of the key's slot, or of the empty one where it belongs.
  std::size_t Probe(Slot wanted, std::size_t home, std::string_view bytes) const;
  // Numbers a few keys. `settle(wanted, home, key)` does those that one look does not.
  void Look(std::span<const std::string_view> keys, std::uint32_t* numbers,
            const auto& settle) const;
  void Grow();

  HugeVector<Slot> slots_;
  ByteWriter keys_;
  std::vector<std::size_t> ends_;
};

}  // namespace joist::exec
