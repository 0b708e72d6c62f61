#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace joist::storage {

// Everything here throws Error, naming the path, when it fails.

struct FileInfo {
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified_nanos = 0;
  bool is_folder = false;
  bool is_special = false;      // A pipe, socket or device.
  std::int64_t generation = 0;  // Of an object in a bucket.
};

// A file open for reading. Thread-safe.
class InputFile {
 public:
  virtual ~InputFile() = default;

  virtual const std::string& path() const = 0;
  virtual std::uint64_t size() const = 0;
  // Fills `buffer` from `offset` and returns the count, which is smaller only at the end.
  virtual std::size_t ReadAt(std::uint64_t offset, std::span<char> buffer) const = 0;
  // A hint that these bytes will be read in order, and little past them. An end past the file's
  // says nothing.
  virtual void Expect(std::uint64_t /*begin*/, std::uint64_t /*end*/) const {}
};

// Takes bytes in order. Not thread-safe.
class OutputStream {
 public:
  virtual ~OutputStream() = default;

  virtual void Write(std::string_view bytes) = 0;
  // Returns once all bytes are written. Without it, what the stream leaves is unspecified.
  virtual void Close() = 0;
};

// Whether Close() also waits until the bytes would survive a power cut.
enum class Durability { kNone, kSynced };

// Files and folders in one kind of store. Thread-safe. In a bucket, a folder exists only while it
// holds something, and a file appears only once it is closed.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual std::unique_ptr<InputFile> Open(const std::string& path) = 0;
  // All of a small file. An object that its bucket serves inflated comes inflated.
  virtual std::string ReadAll(const std::string& path) = 0;
  // Creates or empties a file, whose folder must exist. The stream buffers small writes.
  virtual std::unique_ptr<OutputStream> Create(const std::string& path, Durability durability) = 0;
  // Stores a whole file durably in one step, unless the path exists: then returns false.
  virtual bool PublishIfAbsent(const std::string& path, std::string_view contents) = 0;
  // Stores a whole file durably in one step, in place of any that is there.
  virtual void Publish(const std::string& path, std::string_view contents) = 0;

  // Nullopt when nothing is there.
  virtual std::optional<FileInfo> Stat(const std::string& path) = 0;
  // What a folder directly holds, sorted by path. Empty when there is no such folder.
  std::vector<FileInfo> List(const std::string& folder) { return ListStartingWith(folder, ""); }
  // Of those, the ones whose names start with `stem`.
  virtual std::vector<FileInfo> ListStartingWith(const std::string& folder,
                                                 std::string_view stem) = 0;
  virtual void MakeFolders(const std::string& folder) = 0;
  // Moves a file or folder in one step, replacing a file at `to`. A bucket moves a folder file by
  // file, ending with the last by name; repeating the call finishes a move that was interrupted.
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  // Removes a file, or a folder with all in it. A path that is gone already is no failure.
  virtual void Remove(const std::string& path) = 0;
  // Waits until all that was written under a folder would survive a power cut.
  virtual void Sync(const std::string& folder) = 0;

  // Held until destroyed, or until the process ends, however it ends. In a bucket it is a lease.
  class Lock {
   public:
    virtual ~Lock() = default;
  };
  // Takes the lock that `path` names, creating that file. Null when another holder has it.
  virtual std::unique_ptr<Lock> TryLock(const std::string& path) = 0;
};

// The file system that serves a path. Throws UsageError for a scheme that none serves.
FileSystem& FileSystemFor(std::string_view path);

// The files that a pattern names, sorted by path: a file itself; all under a folder, except names
// that start with "." or "_"; or the matches of a glob with *, ?, [a-z], {a,b} and **.
// A path that exists is never read as a glob, and wildcards pass over names that start with ".".
// Throws UsageError for a pipe or device, and when there are no files, unless `allow_empty`.
std::vector<FileInfo> Match(const std::string& pattern, bool allow_empty = false);

std::string ReadFile(const std::string& path);

// How many calls at once it takes to hide the latency of a path's store: 1 for a local one.
int CallsAtOnce(std::string_view path);

// While this lasts, Open() on this thread gives the generation of `file` that was listed, and
// reading it fails if that is gone. So the pieces of one object never come from two generations.
class GenerationPin {
 public:
  explicit GenerationPin(FileInfo file);
  GenerationPin(const GenerationPin&) = delete;
  ~GenerationPin();

  // Null when `path` is not pinned.
  static const FileInfo* Find(std::string_view path);

 private:
  FileInfo file_;
  const GenerationPin* outer_;
};

}  // namespace joist::storage
