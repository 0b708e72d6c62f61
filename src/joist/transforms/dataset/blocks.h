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
void ForEachBlock(const std::string& path, const Visit& visit) {
  const auto file = storage::FileSystemFor(path).Open(path);
  file->Expect(0, file->size());
  std::string block(std::min(file->size(), kMiB), '\0');
  for (std::uint64_t at = 0; at < file->size(); at += block.size()) {
    visit(std::string_view(block).substr(0, file->ReadAt(at, block)));
  }
}

}  // namespace joist::dataset
