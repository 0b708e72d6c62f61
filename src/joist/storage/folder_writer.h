#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>

namespace joist::storage {

// Fills a new folder with many small files. To a bucket they go side by side, in the background.
// Not thread-safe. Destruction waits for the uploads that have begun.
class FolderWriter {
 public:
  explicit FolderWriter(std::string folder);
  ~FolderWriter();

  // May throw the failure of an earlier file.
  void Put(std::string_view name, std::string_view bytes);
  // Returns once all the files would survive a power cut.
  void Finish();

 private:
  void Upload(const std::string& path, std::string_view bytes);
  void AwaitUploads();

  const std::string folder_;
  std::mutex mutex_;
  std::condition_variable uploaded_;
  int uploads_ = 0;
  std::exception_ptr failure_;
};

}  // namespace joist::storage
