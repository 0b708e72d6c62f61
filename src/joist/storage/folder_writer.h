#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "joist/base/byte_budget.h"
#include "joist/base/thread_pool.h"
#include "joist/base/units.h"

namespace joist::storage {

// Fills a new folder with many small files. To a bucket they go side by side, in the background.
// Not thread-safe. Destruction waits for the uploads that have begun, and drops the others.
class FolderWriter {
 public:
  explicit FolderWriter(std::string folder);
  ~FolderWriter();

  // May throw the failure of an earlier file.
  void Put(std::string_view name, std::string_view bytes);
  // Returns once all the files would survive a power cut.
  void Finish();

 private:
  void Store(const std::string& path, std::string_view bytes) const;
  std::exception_ptr Failure(std::exception_ptr found = nullptr);

  const std::string folder_;
  ByteBudget queued_{16 * kMiB};
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::optional<ThreadPool> uploaders_;
};

}  // namespace joist::storage
