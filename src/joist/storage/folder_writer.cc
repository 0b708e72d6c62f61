#include "joist/storage/folder_writer.h"

#include <utility>

#include "joist/storage/bucket_memory.h"
#include "joist/storage/file_system.h"
#include "joist/storage/gcs/location.h"
#include "joist/storage/gcs/transfer_threads.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"

namespace joist::storage {

FolderWriter::FolderWriter(std::string folder) : folder_(std::move(folder)) {
  FileSystemFor(folder_).MakeFolders(folder_);
}

FolderWriter::~FolderWriter() { AwaitUploads(); }

void FolderWriter::Put(std::string_view name, std::string_view bytes) {
  std::string path = JoinPath(folder_, name);
  if (!IsBucketPath(path)) {
    const auto file = FileSystemFor(path).Create(path, Durability::kNone);
    file->Write(bytes);
    return file->Close();
  }
  std::unique_lock lock(mutex_);
  uploaded_.wait(lock, [&] {
    return uploads_ == 0 || (uploads_ < kRequestsAtOnce && BucketMemoryHasRoom(bytes.size()));
  });
  if (failure_) std::rethrow_exception(failure_);
  gcs::InBackground([this, path = std::move(path), bytes = std::string(bytes),
                     lease = TakeBucketMemory(bytes.size())] { Upload(path, bytes); });
  ++uploads_;
}

void FolderWriter::Finish() {
  AwaitUploads();
  if (failure_) std::rethrow_exception(failure_);
  FileSystemFor(folder_).Sync(folder_);
}

void FolderWriter::Upload(const std::string& path, std::string_view bytes) {
  std::exception_ptr failure;
  try {
    const auto [bucket, name] = gcs::Location::Of(path);
    bucket.Put(name, bytes, {});
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  --uploads_;
  uploaded_.notify_one();
}

void FolderWriter::AwaitUploads() {
  std::unique_lock lock(mutex_);
  uploaded_.wait(lock, [this] { return uploads_ == 0; });
}

}  // namespace joist::storage
