#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "joist/base/units.h"
#include "joist/storage/file_system.h"

namespace joist::dataset {

// Hands all of a file to `visit`, a piece at a time.
template <typename Visit>
void ForEachBlock(const std::string& path, Visit visit) {
  const auto file = storage::FileSystemFor(path).Open(path);
  std::string block(std::min(file->size(), kMiB), '\0');
  for (std::uint64_t at = 0; const std::size_t size = file->ReadAt(at, block); at += size) {
    visit(std::string_view(block).substr(0, size));
  }
}

}  // namespace joist::dataset
