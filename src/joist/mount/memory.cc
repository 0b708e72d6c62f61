#include "joist/mount/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "joist/base/units.h"

namespace joist::mount {
namespace {

std::size_t Rounded(std::size_t bytes) { return std::bit_ceil(std::max(bytes, 16 * kKiB)); }

}  // namespace

Memory::~Memory() {
  for (auto& [size, shelf] : shelves_) FreeLocked(size, shelf, shelf.buffers.size());
}

Buffer Memory::Take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return TakeLocked(Rounded(bytes));
}

Buffer Memory::TryTake(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (lent_ + Rounded(bytes) <= RoomLocked()) return TakeLocked(Rounded(bytes));
  refused_ = true;
  return nullptr;
}

std::size_t Memory::in_buffers() const {
  const std::scoped_lock lock(mutex_);
  return lent_ + shelved_;
}

bool Memory::Tidy() {
  const std::scoped_lock lock(mutex_);
  for (auto& [size, shelf] : shelves_) {
    FreeLocked(size, shelf, shelf.fewest);
    shelf.fewest = shelf.buffers.size();
  }
  return std::exchange(refused_, false);
}

std::size_t Memory::RoomLocked() const {
  return limit_ - admitted_.limit() - std::min(metadata(), limit_ / 2);
}

Buffer Memory::TakeLocked(std::size_t size) {
  Shelf& shelf = shelves_[size];
  char* bytes = nullptr;
  if (shelf.buffers.empty()) {
    // Spare buffers of other sizes make way for this one.
    std::size_t freed = 0;
    for (auto& [other_size, other] : shelves_) {
      for (; freed < size && !other.buffers.empty(); freed += other_size) {
        if (other_size > size && lent_ + shelved_ + size <= RoomLocked()) break;
        FreeLocked(other_size, other, 1);
      }
    }
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    if (size >= 2 * kMiB) madvise(pages, size, MADV_HUGEPAGE);
    bytes = static_cast<char*>(pages);
  } else {
    bytes = shelf.buffers.back();
    shelf.buffers.pop_back();
    shelf.fewest = std::min(shelf.fewest, shelf.buffers.size());
    shelved_ -= size;
  }
  lent_ += size;
  return {bytes, [this, size](char* returned) {
            const std::scoped_lock lock(mutex_);
            shelves_[size].buffers.push_back(returned);
            lent_ -= size;
            shelved_ += size;
          }};
}

void Memory::FreeLocked(std::size_t size, Shelf& shelf, std::size_t count) {
  for (; count > 0; --count) {
    munmap(shelf.buffers.back(), size);
    shelf.buffers.pop_back();
    shelved_ -= size;
  }
  shelf.fewest = std::min(shelf.fewest, shelf.buffers.size());
}

}  // namespace joist::mount
