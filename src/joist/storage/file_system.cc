#include "joist/storage/file_system.h"

#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/gcs/bucket_file_system.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"

namespace joist::storage {
namespace {

thread_local const GenerationPin* innermost_pin = nullptr;

}  // namespace

FileSystem& FileSystemFor(std::string_view path) {
  // A system call would stop at the NUL, and so act on another file.
  if (path.contains('\0')) throw UsageError("a path cannot hold a NUL character");
  const std::string_view scheme = Scheme(path);
  if (scheme.empty()) return LocalFiles();
  if (IsBucketPath(path)) return gcs::BucketFiles();
  throw UsageError(
      Formatted("cannot use {}", path),
      {.cause = Formatted("{}:// paths are not supported", scheme),
       .help = "name a file or folder on this machine, or in a bucket: gs://BUCKET/PATH"});
}

std::string ReadFile(const std::string& path) { return FileSystemFor(path).ReadAll(path); }

int CallsAtOnce(std::string_view path) { return IsBucketPath(path) ? kRequestsAtOnce : 1; }

GenerationPin::GenerationPin(FileInfo file)
    : file_(std::move(file)), outer_(std::exchange(innermost_pin, this)) {}

GenerationPin::~GenerationPin() { innermost_pin = outer_; }

const FileInfo* GenerationPin::Find(std::string_view path) {
  for (const GenerationPin* pin = innermost_pin; pin != nullptr; pin = pin->outer_) {
    if (pin->file_.generation != 0 && pin->file_.path == path) return &pin->file_;
  }
  return nullptr;
}

}  // namespace joist::storage
