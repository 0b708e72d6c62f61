#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "joist/storage/bucket.h"

namespace joist::storage::gcs {

// What a gs:// path names.
struct Location {
  // The bucket has the default settings, and lasts as long as the process. Throws UsageError.
  static Location Of(std::string_view path);

  // What the names in this folder start with.
  std::string prefix() const { return name.empty() ? "" : name + '/'; }
  std::string path() const { return bucket.Path(name); }

  Bucket& bucket;
  std::string name;
};

// All of an object in one request, inflated if it has Content-Encoding: gzip. `admit` is told the
// stored size before any bytes are kept. Nullopt when either size is over `max_bytes`.
std::optional<std::string> ReadWhole(const Location& object, std::size_t max_bytes,
                                     const std::function<void(std::size_t)>& admit = nullptr,
                                     const std::stop_token& stop = {});

}  // namespace joist::storage::gcs
