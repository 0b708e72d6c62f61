#include "joist/expr/arena.h"

#include <algorithm>
#include <utility>

#include "joist/expr/effort.h"

namespace joist::expr {

void Raise(std::string_view type, std::string message) {
  throw Fault{std::string(type), std::move(message)};
}

void Arena::CheckSize(std::size_t count, std::size_t each) {
  if (each > 0 && count > kMostBytes / each) [[unlikely]] {
    Raise("MemoryError", "the expression needs more than " + FormatBytes(kMostBytes));
  }
}

std::span<Datum> Arena::Items(std::size_t count) {
  CheckSize(count, sizeof(Datum));
  return {reinterpret_cast<Datum*>(Allocate(count * sizeof(Datum))), count};
}

Datum Arena::Keep(std::string_view text, Datum::Kind kind) {
  const std::span<char> copy = Chars(text.size());
  std::ranges::copy(text, copy.begin());
  return Datum::Text({copy.data(), copy.size()}, kind);
}

Datum Arena::Keep(Datum::Kind kind, std::span<const Datum> items) {
  const std::span<Datum> copy = Items(items.size());
  std::ranges::copy(items, copy.begin());
  return Datum::Items(kind, copy);
}

void Arena::Charge(std::size_t bytes) {
  CheckSize(charged_ += bytes);
  Effort::Spend(bytes / sizeof(Datum));
}

void Arena::Reset() {
  charged_ = 0;
  if (chunks_.empty()) return;
  chunks_.resize(1);
  free_ = {chunks_.front().get(), kChunkBytes};
}

char* Arena::Allocate(std::size_t bytes) {
  Charge(bytes);
  bytes = (bytes + alignof(Datum) - 1) / alignof(Datum) * alignof(Datum);
  const auto add = [this](std::size_t size) {
    return chunks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
  };
  if (chunks_.empty() || (bytes > free_.size() && bytes <= kChunkBytes / 4)) {
    free_ = {add(kChunkBytes), kChunkBytes};
  }
  if (bytes > free_.size()) return add(bytes);
  return std::exchange(free_, free_.subspan(bytes)).data();
}

}  // namespace joist::expr
