#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::storage {

// An empty local folder that lasts as long as this object.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "joist-XXXXXX";
    path_ = CanonicalPath(mkdtemp(pattern.data()));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return JoinPath(path_, name); }

 private:
  std::string path_;
};

// Writes a file, and the folders above it.
inline void Put(const std::string& path, std::string_view contents = "x") {
  FileSystem& files = FileSystemFor(path);
  files.MakeFolders(ParentPath(path));
  const auto stream = files.Create(path, Durability::kNone);
  stream->Write(contents);
  stream->Close();
}

}  // namespace joist::storage
