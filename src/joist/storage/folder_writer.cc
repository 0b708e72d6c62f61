#include "joist/storage/folder_writer.h"

#include <utility>

#include "joist/base/units.h"
#include "joist/storage/file_system.h"
#include "joist/storage/gcs/transfer_threads.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"

namespace joist::storage {
namespace {

constexpr std::size_t kMaxUploadingBytes = 8 * kMiB;

void Store(const std::string& path, std::string_view bytes) {
  const auto file = FileSystemFor(path).Create(path, Durability::kNone);
  file->Write(bytes);
  file->Close();
}

}  // namespace

FolderWriter::FolderWriter(std::string folder) : folder_(std::move(folder)) {
  FileSystemFor(folder_).MakeFolders(folder_);
}

FolderWriter::~FolderWriter() { AwaitUploads(); }

void FolderWriter::Put(std::string_view name, std::string_view bytes) {
  std::string path = JoinPath(folder_, name);
  if (!IsBucketPath(path)) return Store(path, bytes);
  std::unique_lock lock(mutex_);
  uploaded_.wait(
      lock, [this] { return uploads_ < kRequestsAtOnce && uploading_bytes_ < kMaxUploadingBytes; });
  if (failure_) std::rethrow_exception(failure_);
  gcs::InBackground(
      [this, path = std::move(path), bytes = std::string(bytes)] { Upload(path, bytes); });
  ++uploads_;
  uploading_bytes_ += bytes.size();
}

void FolderWriter::Finish() {
  AwaitUploads();
  if (failure_) std::rethrow_exception(failure_);
  FileSystemFor(folder_).Sync(folder_);
}

void FolderWriter::Upload(const std::string& path, std::string_view bytes) {
  std::exception_ptr failure;
  try {
    Store(path, bytes);
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  --uploads_;
  uploading_bytes_ -= bytes.size();
  uploaded_.notify_one();
}

void FolderWriter::AwaitUploads() {
  std::unique_lock lock(mutex_);
  uploaded_.wait(lock, [this] { return uploads_ == 0; });
}

}  // namespace joist::storage
