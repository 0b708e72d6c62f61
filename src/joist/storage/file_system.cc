#include "joist/storage/file_system.h"

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"

namespace joist::storage {

FileSystem& FileSystemFor(std::string_view path) {
  // A system call would stop at the NUL, and so act on another file.
  if (path.contains('\0')) throw UsageError("a path cannot hold a NUL character");
  const std::string_view scheme = Scheme(path);
  if (scheme.empty()) return LocalFiles();
  throw UsageError(Formatted("cannot use {}", path),
                   {.cause = Formatted("{}:// paths are not supported", scheme),
                    .help = "name a file or folder on this machine"});
}

std::string ReadFile(const std::string& path) {
  const auto file = FileSystemFor(path).Open(path);
  std::string contents(file->size(), '\0');
  contents.resize(file->ReadAt(0, contents));
  return contents;
}

}  // namespace joist::storage
