#include "joist/exec/huge_pages.h"

#include <sys/mman.h>

#include <new>

#include "joist/base/units.h"

namespace joist::exec {
namespace {

constexpr std::size_t kHugePage = 2 * kMiB;
constexpr std::align_val_t kCacheLine{64};

// The kernel aligns a mapping to a huge page only if its size is a multiple of one.
std::size_t MappedSize(std::size_t bytes) {
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

void* AllocatePages(std::size_t bytes) {
  if (bytes < kHugePage) return operator new(bytes, kCacheLine);
  void* memory =
      mmap(nullptr, MappedSize(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, MappedSize(bytes), MADV_HUGEPAGE);
  return memory;
}

void FreePages(void* memory, std::size_t bytes) {
  if (bytes < kHugePage) return operator delete(memory, kCacheLine);
  munmap(memory, MappedSize(bytes));
}

}  // namespace joist::exec
