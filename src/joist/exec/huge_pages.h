#pragma once

#include <cstddef>
#include <vector>

namespace joist::exec {

void* AllocatePages(std::size_t bytes);
void FreePages(void* memory, std::size_t bytes);

// Puts large arrays in huge pages, where random reads do not miss the TLB, and gives them straight
// back to the system. Everything is aligned to a cache line.
template <typename T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <typename U>
  explicit HugePageAllocator(HugePageAllocator<U>) {}

  T* allocate(std::size_t count) { return static_cast<T*>(AllocatePages(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { FreePages(memory, count * sizeof(T)); }
  bool operator==(const HugePageAllocator&) const = default;
};

template <typename T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace joist::exec
