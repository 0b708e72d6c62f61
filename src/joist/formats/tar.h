#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "joist/base/rejection.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// Streams the regular files of a tar archive, plain, gzip or zstd. Not thread-safe.
class TarReader {
 public:
  explicit TarReader(const std::string& path);
  ~TarReader();

  // Moves to the next file. False at the end, which also follows any rejection.
  OrRejection<bool> Next();
  const std::string& name() const;
  // Reads the current file, at most once.
  OrRejection<void> Read(std::string& contents);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Writes an archive that depends only on its files: no owner, and no time. Not thread-safe.
class TarWriter {
 public:
  explicit TarWriter(storage::OutputStream& out);
  ~TarWriter();

  void Add(const std::string& name, std::string_view contents);
  // Writes the ending, without which readers can tell that the archive is cut off.
  void Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist::formats
