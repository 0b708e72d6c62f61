#include "joist/exec/key_table.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>
#include <random>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "joist/base/units.h"

namespace joist::exec {
namespace {

constexpr std::size_t kInlineBytes = 16;
constexpr std::size_t kLookahead = 64;  // Keys whose slots are fetched before the first is read.
constexpr std::size_t kSmallest = 4 * kLookahead;

std::uint64_t Load32(const char* bytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Chooses without a branch: the lengths of keys cannot be predicted.
const char* Choose(bool condition, const char* yes, const char* no) {
  const std::array options = {no, yes};
  return options[static_cast<std::size_t>(condition)];
}

// Input cannot be made to collide when the seed is not known.
std::uint64_t ProcessSeed() {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  return seed;
}

}  // namespace

std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

KeyTable::KeyTable() : slots_(nullptr, std::free), seed_(ProcessSeed()), ends_(1) {
  Allocate(kSmallest);
}

// Overlapping loads cover every byte of a short key and none outside it.
inline KeyTable::Slot KeyTable::Summarize(std::string_view key) {
  static constexpr std::array<char, 4> kZeros{};
  const std::size_t size = key.size();
  const auto length = static_cast<std::uint32_t>(size);
  if (size - 1 >= kInlineBytes) [[unlikely]] {
    return {HashBytes(key, ProcessSeed()), 0, size == 0 ? 0 : ~0U, 0};
  }
  const char* data = key.data();
  const char* first = Choose(size >= 4, data, kZeros.data());
  const std::size_t last = std::max<std::size_t>(size, 4) - 4;
  const std::size_t step = (size >> 3) << 2;
  const auto byte = [&](std::size_t i) {
    return std::uint64_t{static_cast<std::uint8_t>(data[i])};
  };
  const std::uint64_t few = byte(0) | byte(size >> 1) << 8 | byte(size - 1) << 16;
  const std::uint64_t only_few = -static_cast<std::uint64_t>(size < 4);
  return {Load32(first) | Load32(first + step) << 32 | (few & only_few),
          Load32(first + last) | Load32(first + last - step) << 32, length, 0};
}

inline std::size_t KeyTable::Home(const Slot& slot) const {
  const auto fold = [](std::uint64_t a, std::uint64_t b) {
    const __uint128_t product = static_cast<__uint128_t>(a) * b;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  };
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  const std::uint64_t mixed = fold(slot.low ^ seed_, slot.high ^ std::rotl(seed_, 29));
  return ((mixed + slot.length) * kOdd) >> (std::countl_zero(capacity_) + 1);
}

inline std::uint32_t KeyTable::FindOrAdd(const Slot& wanted, std::size_t home,
                                         std::string_view bytes) {
  for (std::size_t index = home;; index = (index + 1) & (capacity_ - 1)) {
    Slot& slot = slots_[index];
    const std::uint64_t difference =
        (slot.low ^ wanted.low) | (slot.high ^ wanted.high) | (slot.length ^ wanted.length);
    if (slot.number_plus_one == 0) {
      keys_.Raw(bytes);
      ends_.push_back(keys_.size());
      slot = wanted;
      slot.number_plus_one = size();
      return slot.number_plus_one - 1;
    }
    if (difference == 0 &&
        (bytes.size() <= kInlineBytes || key(slot.number_plus_one - 1) == bytes)) {
      return slot.number_plus_one - 1;
    }
  }
}

void KeyTable::Number(std::span<const std::string_view> keys, std::uint32_t* numbers) {
  std::array<Slot, kLookahead> wanted;
  std::array<std::size_t, kLookahead> homes;
  for (std::size_t first = 0; first < keys.size(); first += kLookahead) {
    const std::size_t count = std::min(kLookahead, keys.size() - first);
    if (2 * (size() + count) > capacity_) Grow();
    for (std::size_t i = 0; i < count; ++i) {
      wanted[i] = Summarize(keys[first + i]);
      homes[i] = Home(wanted[i]);
      __builtin_prefetch(&slots_[homes[i]]);
      __builtin_prefetch(&slots_[homes[i]].number_plus_one);
    }
    for (std::size_t i = 0; i < count; ++i) {
      numbers[first + i] = FindOrAdd(wanted[i], homes[i], keys[first + i]);
    }
  }
}

std::size_t KeyTable::bytes() const {
  const bool grows_soon = 2 * (size() + size() / 16) > capacity_;
  return capacity_ * sizeof(Slot) * (grows_soon ? 3 : 1) + keys_.size() * 3 / 2 +
         ends_.size() * 2 * sizeof(std::size_t);
}

void KeyTable::Clear() {
  const std::size_t capacity = std::max(kSmallest, std::bit_ceil(2 * size()));
  if (capacity < capacity_) {
    slots_.reset();
    Allocate(capacity);
  } else {
    std::fill_n(slots_.get(), capacity_, Slot());
  }
  keys_.Clear();
  ends_.resize(1);
}

void KeyTable::Allocate(std::size_t capacity) {
  // Random reads of a large table miss the TLB unless it lies in huge pages.
  constexpr std::size_t kHugePage = 2 * kMiB;
  const std::size_t size = capacity * sizeof(Slot);
  const bool huge = size % kHugePage == 0;
  slots_.reset(static_cast<Slot*>(std::aligned_alloc(huge ? kHugePage : 64, size)));
  if (!slots_) throw std::bad_alloc();
  if (huge) madvise(slots_.get(), size, MADV_HUGEPAGE);
  std::fill_n(slots_.get(), capacity, Slot());
  capacity_ = capacity;
}

void KeyTable::Grow() {
  const auto old = std::move(slots_);
  const std::span old_slots(old.get(), capacity_);
  Allocate(2 * capacity_);
  for (const Slot& slot : old_slots) {
    if (slot.number_plus_one == 0) continue;
    std::size_t index = Home(slot);
    while (slots_[index].number_plus_one != 0) index = (index + 1) & (capacity_ - 1);
    slots_[index] = slot;
  }
}

}  // namespace joist::exec
