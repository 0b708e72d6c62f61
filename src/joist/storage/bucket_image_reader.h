#pragma once

#include <cstddef>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "joist/base/byte_budget.h"
#include "joist/base/rejection.h"
#include "joist/storage/downloader.h"

namespace joist::storage {

// Reads the objects that one manifest names. They are read with the user's credentials, so as with
// local files, each has to lie under the manifest's folder or an extra root. Thread-safe.
class BucketImageReader {
 public:
  BucketImageReader(std::string_view manifest_folder, const std::vector<std::string>& extra_roots,
                    std::size_t max_bytes = kMaxImageBytes);

  // Whether `location` is a gs:// path, or is relative to a manifest in a bucket.
  bool Serves(std::string_view location) const;
  // Waits for room in `budget`. The causes are LocalImageReader's. Throws Cancelled after `stop`.
  OrRejection<Body> Read(std::string_view location, ByteBudget& budget,
                         const std::stop_token& stop = {}) const;

 private:
  std::vector<std::string> roots_;  // Canonical, each ending in "/". The manifest's comes first.
  std::size_t max_bytes_;
  mutable std::mutex turnstile_;
};

}  // namespace joist::storage
