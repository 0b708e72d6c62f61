#include "joist/storage/local_file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/storage/descriptor.h"
#include "joist/storage/path.h"
#include "joist/storage/unique_name.h"

namespace joist::storage {
namespace {

constexpr std::size_t kBufferBytes = 64 * kKiB;
constexpr std::uint64_t kWriteBackBytes = 4 * kMiB;

Descriptor OpenOrThrow(const std::string& path, int flags, std::string_view action) {
  Descriptor fd(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!fd) throw SystemError(action, path, errno);
  return fd;
}

// EINVAL means that this kind of file, or this file system, has nothing to sync.
void SyncOrThrow(const Descriptor& fd, const std::string& path) {
  if (fsync(fd.get()) != 0 && errno != EINVAL) throw SystemError("write", path, errno);
}

void SyncParent(const std::string& path) {
  const std::string folder = ParentPath(path);
  SyncOrThrow(OpenOrThrow(folder, O_RDONLY | O_DIRECTORY, "open"), folder);
}

FileInfo Describe(const std::string& path, const struct stat& status) {
  const auto type = status.st_mode & S_IFMT;
  return {.path = path,
          .size = static_cast<std::uint64_t>(status.st_size),
          .modified_nanos = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          .is_folder = type == S_IFDIR,
          .is_special = type != S_IFDIR && type != S_IFREG && type != S_IFLNK};
}

class LocalInput final : public InputFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  explicit LocalInput(const std::string& path)
      : fd_(OpenOrThrow(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, "open")) {
    struct stat status{};
    if (fstat(fd_.get(), &status) != 0) throw SystemError("open", path, errno);
    info_ = Describe(path, status);
    if (info_.is_folder) throw SystemError("read", path, EISDIR);
    if (info_.is_special) throw SpecialFileError(path);
  }

  const std::string& path() const override { return info_.path; }
  std::uint64_t size() const override { return info_.size; }

  std::size_t ReadAt(std::uint64_t offset, std::span<char> buffer) const override {
    if (const auto count = fd_.ReadAt(offset, buffer)) return *count;
    throw SystemError("read", info_.path, errno);
  }

 private:
  Descriptor fd_;
  FileInfo info_;
};

class LocalOutput final : public OutputStream {
 public:
  LocalOutput(const std::string& path, Durability durability)
      : path_(path),
        fd_(OpenOrThrow(path, O_WRONLY | O_CREAT | O_TRUNC, "create")),
        synced_(durability == Durability::kSynced) {}

  void Write(std::string_view bytes) override {
    if (buffer_.size() + bytes.size() > kBufferBytes) Flush();
    if (bytes.size() >= kBufferBytes) {
      WriteThrough(bytes);
    } else {
      buffer_ += bytes;
    }
  }

  void Close() override {
    if (!fd_) return;
    Flush();
    if (synced_) SyncOrThrow(fd_, path_);
    if (close(fd_.Release()) != 0) throw SystemError("write", path_, errno);
    if (synced_) SyncParent(path_);
  }

 private:
  void Flush() {
    WriteThrough(buffer_);
    buffer_.clear();
  }

  void WriteThrough(std::string_view bytes) {
    if (!fd_.Write(bytes)) throw SystemError("write", path_, errno);
    written_ += bytes.size();
    if (synced_ && written_ - written_back_ >= kWriteBackBytes) StartWriteBack();
  }

  // Only a hint, which leaves Close() little to wait for; fsync reports any failure.
  void StartWriteBack() {
    const std::uint64_t whole_steps = written_ - written_ % kWriteBackBytes;
    sync_file_range(fd_.get(), static_cast<off_t>(written_back_),
                    static_cast<off_t>(whole_steps - written_back_), SYNC_FILE_RANGE_WRITE);
    written_back_ = whole_steps;
  }

  const std::string path_;
  Descriptor fd_;
  const bool synced_;
  std::string buffer_;
  std::uint64_t written_ = 0;
  std::uint64_t written_back_ = 0;
};

// A hidden name beside `path`, for a file that is removed unless it has been moved away.
class Draft {
 public:
  explicit Draft(const std::string& path)
      : path_(JoinPath(ParentPath(path), ".joist-" + UniqueName())) {}
  Draft(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Returns 0, or the errno: EEXIST when something is at `to`.
int MoveIfAbsent(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return errno;
  // NFS lacks that flag, but has links.
  return link(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

struct LocalLock final : FileSystem::Lock {
  Descriptor fd;
};

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<InputFile> Open(const std::string& path) override {
    return std::make_unique<LocalInput>(path);
  }

  std::string ReadAll(const std::string& path) override {
    const LocalInput file(path);
    std::string contents(file.size(), '\0');
    contents.resize(file.ReadAt(0, contents));
    return contents;
  }

  std::unique_ptr<OutputStream> Create(const std::string& path, Durability durability) override {
    return std::make_unique<LocalOutput>(path, durability);
  }

  bool PublishIfAbsent(const std::string& path, std::string_view contents) override {
    const Draft draft(path);
    Fill(draft, path, contents);
    const int failure = MoveIfAbsent(draft.path(), path);
    // The draft could be made, so it is links that are not permitted, as in gcsfuse.
    if (failure == EPERM || failure == ENOSYS || failure == EOPNOTSUPP) {
      throw UsageError("cannot create " + path,
                       {.cause = "its file system cannot give a file a name only if that is free",
                        .help = "for a bucket, use its gs:// path or `joist mount`"});
    }
    if (failure != 0 && failure != EEXIST) throw SystemError("create", path, failure);
    SyncParent(path);
    return failure == 0;
  }

  void Publish(const std::string& path, std::string_view contents) override {
    const Draft draft(path);
    Fill(draft, path, contents);
    Rename(draft.path(), path);
    SyncParent(path);
  }

  // A broken link counts as a file, so that reading it fails instead of passing it over.
  std::optional<FileInfo> Stat(const std::string& path) override {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 || lstat(path.c_str(), &status) == 0) {
      return Describe(path, status);
    }
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return std::nullopt;
    throw SystemError("look at", path, errno);
  }

  std::vector<FileInfo> ListStartingWith(const std::string& folder,
                                         std::string_view stem) override {
    std::vector<FileInfo> entries;
    std::error_code error;
    std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error);
    for (; !error && entry != std::default_sentinel; entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (!name.starts_with(stem)) continue;
      if (auto info = Stat(JoinPath(folder, name))) entries.push_back(std::move(*info));
    }
    if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
      throw SystemError("list", folder, error.value());
    }
    std::ranges::sort(entries, {}, &FileInfo::path);
    return entries;
  }

  void MakeFolders(const std::string& folder) override {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw SystemError("create the folder", folder, error.value());
  }

  void Rename(const std::string& from, const std::string& to) override {
    if (std::rename(from.c_str(), to.c_str()) == 0) return;
    const int failure = errno;
    throw SystemError(Formatted("rename {} to", from), to, failure);
  }

  void Remove(const std::string& path) override {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    if (error) throw SystemError("remove", path, error.value());
  }

  // One call for the whole device costs far less than one for each of many small files.
  void Sync(const std::string& folder) override {
    const Descriptor fd = OpenOrThrow(folder, O_RDONLY | O_DIRECTORY, "open");
    if (syncfs(fd.get()) != 0) throw SystemError("write to", folder, errno);
  }

  std::unique_ptr<Lock> TryLock(const std::string& path) override {
    auto lock = std::make_unique<LocalLock>();
    lock->fd = OpenOrThrow(path, O_RDWR | O_CREAT, "create");
    if (flock(lock->fd.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno == EWOULDBLOCK) return nullptr;
    throw SystemError("lock", path, errno);
  }

 private:
  // A failure names the file that the caller asked for, not its draft.
  static void Fill(const Draft& draft, const std::string& path, std::string_view contents) {
    try {
      LocalOutput output(draft.path(), Durability::kSynced);
      output.Write(contents);
      output.Close();
    } catch (const Error& error) {
      throw Error("cannot write " + path, error.details());
    }
  }
};

}  // namespace

FileSystem& LocalFiles() {
  static LocalFileSystem files;
  return files;
}

UsageError SpecialFileError(std::string_view path) {
  return UsageError(Formatted("{} is a pipe or a device, not a file", path),
                    {.cause = "input is read in parallel, and again when a job resumes",
                     .help = "save the data to a file, and name that file"});
}

}  // namespace joist::storage
