#include "joist/exec/key_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <random>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "joist/base/error.h"

namespace joist::exec {
namespace {

constexpr std::size_t kInlineBytes = 12;
constexpr std::uint64_t kHashedLength = 15;
constexpr int kNumberShift = 36;
constexpr std::uint64_t kKeyMask = (std::uint64_t{1} << kNumberShift) - 1;
constexpr std::size_t kLookahead = 128;  // Keys whose slots are fetched before the first is read.

std::uint64_t Load32(const char* bytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Input cannot be made to collide when the seed is not known.
std::uint64_t ProcessSeed() {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device) | std::uint64_t{1} << 62;
  }();
  return seed;
}

// Gives the slot at which the search for a key starts.
class Placer {
 public:
  explicit Placer(std::size_t capacity) : shift_(std::countl_zero(capacity) + 1) {}

  std::uint64_t seed() const { return seed_; }
  std::size_t Home(std::uint64_t low, std::uint64_t high) const {
    const __uint128_t product =
        static_cast<__uint128_t>(low ^ std::rotl(seed_, 29)) * (high ^ seed_);
    const auto folded = static_cast<std::uint64_t>(product ^ product >> 64);
    return folded * 0x9e3779b97f4a7c15 >> shift_;
  }

 private:
  std::uint64_t seed_ = ProcessSeed();
  int shift_;
};

// At most half the slots are used, which keeps searches short.
std::size_t CapacityFor(std::size_t keys) { return std::bit_ceil(2 * std::max(keys, kLookahead)); }

}  // namespace

std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

KeyTable::KeyTable(std::size_t expected_keys) : slots_(CapacityFor(expected_keys)), ends_(1) {}

// Overlapping loads cover every byte of a short key and none outside it. There is no branch on the
// length, which cannot be predicted: a key under four bytes has its words read from zeros.
inline KeyTable::Slot KeyTable::Summarize(std::string_view key, std::uint64_t seed) {
  static constexpr std::array<char, 4> kZeros{};
  const std::size_t size = key.size();
  if (size - 1 >= kInlineBytes) [[unlikely]] {
    return {HashBytes(key, seed), kHashedLength << 32};
  }
  const char* data = key.data();
  const std::array sources = {kZeros.data(), data};
  const char* words = sources[size >= 4 ? 1 : 0];
  const std::size_t last = std::max<std::size_t>(size, 4) - 4;
  const auto byte = [&](std::size_t i) {
    return std::uint64_t{static_cast<std::uint8_t>(data[i])};
  };
  const std::uint64_t few = byte(0) | byte(size >> 1) << 8 | byte(size - 1) << 16;
  const std::uint64_t only_few = -static_cast<std::uint64_t>(size < 4);
  return {Load32(words) | Load32(words + last) << 32,
          Load32(words + (last >> 1)) | (few & only_few) | size << 32};
}

inline std::size_t KeyTable::Probe(Slot wanted, std::size_t home, std::string_view bytes) const {
  for (std::size_t index = home;; index = (index + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[index];
    if (slot.high == 0 ||
        (slot.low == wanted.low && (slot.high & kKeyMask) == wanted.high &&
         (bytes.size() <= kInlineBytes || key(slot.high >> kNumberShift) == bytes))) {
      return index;
    }
  }
}

inline void KeyTable::Look(std::span<const std::string_view> keys, std::uint32_t* numbers,
                           const auto& settle) const {
  std::array<Slot, kLookahead> wanted;
  std::array<std::size_t, kLookahead> homes;
  std::array<std::uint32_t, kLookahead> missed;
  const Placer placer(slots_.size());
  const Slot* slots = slots_.data();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    wanted[i] = Summarize(keys[i], placer.seed());
    homes[i] = placer.Home(wanted[i].low, wanted[i].high);
    __builtin_prefetch(slots + homes[i]);
  }
  // Most keys are short and in their first slot. Setting the others aside takes no branch.
  std::size_t misses = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Slot slot = slots[homes[i]];
    const std::uint64_t doubt = (slot.low ^ wanted[i].low) |
                                ((slot.high & kKeyMask) ^ wanted[i].high) |
                                static_cast<std::uint64_t>(wanted[i].high >> 32 == kHashedLength);
    numbers[i] = slot.high >> kNumberShift;
    missed[misses] = i;
    misses += static_cast<std::size_t>(doubt != 0);
  }
  // A long key is likely that of its first slot, whose bytes are two more loads away.
  const std::span doubtful = std::span(missed).first(misses);

  std::array<std::uint32_t, kLookahead> longs;
  std::size_t long_count = 0;
  for (const std::uint32_t i : doubtful) {
    longs[long_count] = i;
    long_count += static_cast<std::size_t>(keys[i].size() > kInlineBytes);
  }
  for (const std::uint32_t i : std::span(longs).first(long_count))
    __builtin_prefetch(&ends_[numbers[i]]);
  for (const std::uint32_t i : std::span(longs).first(long_count)) {
    const std::size_t start = ends_[numbers[i]];
    __builtin_prefetch(keys_.view().data() + start);
    __builtin_prefetch(keys_.view().data() + std::min(start + keys[i].size() - 1, keys_.size()));
  }
  for (const std::uint32_t i : doubtful) {
    numbers[i] = settle(wanted[i], homes[i], keys[i]);
  }
}

void KeyTable::Number(std::span<const std::string_view> keys, std::uint32_t* numbers) {
  const auto find_or_add = [this](Slot wanted, std::size_t home, std::string_view bytes) {
    Slot& slot = slots_[Probe(wanted, home, bytes)];
    if (slot.high == 0) {
      slot = {wanted.low, wanted.high | size() << kNumberShift};
      keys_.Raw(bytes);
      ends_.push_back(keys_.size());
    }
    return slot.high >> kNumberShift;
  };
  for (std::size_t first = 0; first < keys.size(); first += kLookahead) {
    const std::size_t count = std::min(kLookahead, keys.size() - first);
    if (2 * (size() + count) > slots_.size()) Grow();
    Look(keys.subspan(first, count), numbers + first, find_or_add);
  }
}

void KeyTable::Find(std::span<const std::string_view> keys, std::uint32_t* numbers) const {
  const auto find = [this](Slot wanted, std::size_t home, std::string_view bytes) {
    const Slot& slot = slots_[Probe(wanted, home, bytes)];
    return slot.high == 0 ? kAbsent : slot.high >> kNumberShift;
  };
  for (std::size_t first = 0; first < keys.size(); first += kLookahead) {
    Look(keys.subspan(first, std::min(kLookahead, keys.size() - first)), numbers + first, find);
  }
}

std::size_t KeyTable::bytes() const {
  const bool grows_soon = 2 * (size() + size() / 16) > slots_.size();
  return slots_.size() * sizeof(Slot) * (grows_soon ? 3 : 1) + keys_.size() * 3 / 2 +
         ends_.size() * 2 * sizeof(std::size_t);
}

void KeyTable::Clear() {
  const std::size_t capacity = std::min(CapacityFor(size()), slots_.size());
  if (capacity < slots_.size()) slots_ = HugeVector<Slot>();
  slots_.assign(capacity, Slot());
  keys_.Clear();
  ends_.resize(1);
}

void KeyTable::Grow() {
  if (slots_.size() > 2 * kMostKeys) throw Error("too many distinct keys for one table");
  const HugeVector<Slot> old = std::exchange(slots_, HugeVector<Slot>(2 * slots_.size()));
  const Placer placer(slots_.size());
  for (const Slot& slot : old) {
    if (slot.high == 0) continue;
    std::size_t index = placer.Home(slot.low, slot.high & kKeyMask);
    while (slots_[index].high != 0) index = (index + 1) & (slots_.size() - 1);
    slots_[index] = slot;
  }
}

}  // namespace joist::exec
