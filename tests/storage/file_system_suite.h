#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::storage {

inline std::vector<std::string> NamesUnder(const std::string& root,
                                           const std::vector<FileInfo>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileInfo& file : files) names.push_back(file.path.substr(root.size() + 1));
  return names;
}

// Gives the path of an empty folder, which lasts as long as the pointer.
using MakeRoot = std::function<std::shared_ptr<const std::string>()>;

// What every FileSystem promises. Each kind of store instantiates this suite.
class FileSystemTest : public testing::TestWithParam<MakeRoot> {
 protected:
  std::string At(std::string_view name) const { return JoinPath(*root_, name); }
  std::vector<std::string> Matches(std::string_view pattern) const {
    return NamesUnder(*root_, Match(At(pattern)));
  }

  const std::shared_ptr<const std::string> root_ = GetParam()();
  FileSystem& files_ = FileSystemFor(*root_);
};

}  // namespace joist::storage
