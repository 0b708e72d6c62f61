#include "joist/storage/folder_writer.h"

#include "joist/base/error.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::storage {

FolderWriter::FolderWriter(std::string folder) : folder_(std::move(folder)) {
  FileSystemFor(folder_).MakeFolders(folder_);
  if (const int calls = CallsAtOnce(folder_); calls > 1) uploaders_.emplace(calls);
}

FolderWriter::~FolderWriter() { Failure(std::make_exception_ptr(Cancelled())); }

void FolderWriter::Put(std::string_view name, std::string_view bytes) {
  std::string path = JoinPath(folder_, name);
  if (!uploaders_) return Store(path, bytes);
  if (const auto failure = Failure()) std::rethrow_exception(failure);
  uploaders_->Post([this, lease = queued_.Lease(bytes.size() + kKiB), path = std::move(path),
                    bytes = std::string(bytes)] {
    try {
      if (!Failure()) Store(path, bytes);
    } catch (...) {
      Failure(std::current_exception());
    }
  });
}

void FolderWriter::Finish() {
  uploaders_.reset();
  if (const auto failure = Failure()) std::rethrow_exception(failure);
  FileSystemFor(folder_).Sync(folder_);
}

void FolderWriter::Store(const std::string& path, std::string_view bytes) const {
  const auto file = FileSystemFor(folder_).Create(path, Durability::kNone);
  file->Write(bytes);
  file->Close();
}

// The first failure, which `found` becomes if there has been none.
std::exception_ptr FolderWriter::Failure(std::exception_ptr found) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(found);
  return failure_;
}

}  // namespace joist::storage
