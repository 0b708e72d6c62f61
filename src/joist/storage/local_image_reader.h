#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/rejection.h"
#include "joist/storage/descriptor.h"
#include "joist/storage/downloader.h"

namespace joist::storage {

// Its detail ends with the flag that would allow `path`.
std::unexpected<Rejection> OutsideImageRoot(std::string_view path);

// Reads the local files that one manifest names. Manifests come from the web, so a file has to lie
// under the manifest's folder or an extra root, once links and ".." are resolved. Thread-safe.
class LocalImageReader {
 public:
  // Throws UsageError when an extra root is not a folder.
  LocalImageReader(std::string_view manifest_folder, const std::vector<std::string>& extra_roots,
                   std::size_t max_bytes = kMaxImageBytes);

  // `location` is absolute, relative to the manifest's folder, or a file:// URL. The causes are
  // outside_image_root, file_not_found, not_a_file, unreadable_file, too_large and bad_url.
  OrRejection<std::string> Read(std::string_view location) const;

 private:
  bool IsUnderRoot(std::string_view path) const;
  OrRejection<Descriptor> Open(const std::string& path) const;

  std::vector<std::string> roots_;  // Canonical, each ending in "/". The manifest's comes first.
  std::size_t max_bytes_;
};

}  // namespace joist::storage
