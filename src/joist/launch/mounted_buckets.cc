#include "joist/launch/mounted_buckets.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/mount/scoped_mount.h"
#include "joist/storage/descriptor.h"
#include "joist/storage/path.h"

namespace joist {
namespace {

using storage::Descriptor;

constexpr int kFuseType = 0x65735546;  // FUSE_SUPER_MAGIC, which older kernel headers lack.
constexpr const char* kRootHelp = "name a folder of your own: --experiments=gcsfuse_root=FOLDER";

// Gives no descriptor, and sets errno, when the path cannot be opened.
Descriptor Locked(const std::string& path, int flags, int lock) {
  Descriptor file(open(path.c_str(), flags | O_RDONLY | O_CLOEXEC, 0644));
  while (file && flock(file.get(), lock) != 0) {
    if (errno != EINTR) throw SystemError("lock", path, errno);
  }
  return file;
}

// Whether the root is itself a mount of many buckets, such as Vertex AI's /gcs.
bool ShowsAllBuckets(const std::string& root) {
  struct statfs space = {};
  return mount::IsMountPoint(root) && statfs(root.c_str(), &space) == 0 &&
         space.f_type == kFuseType;
}

void CheckMode(const storage::BucketMount& wanted, const std::string& folder) {
  struct statvfs space = {};
  if (statvfs(folder.c_str(), &space) != 0) throw SystemError("use", folder, errno);
  const bool writable = (space.f_flag & ST_RDONLY) == 0;
  if (wanted.writable && !writable) {
    throw UsageError(Formatted("{} is mounted already, and read-only", folder),
                     {.help = kRootHelp});
  }
  if (writable && !wanted.writable) {
    Warn(Formatted("{} is mounted already, and does not refuse writes", folder));
  }
}

// One job's hold on one bucket's folder. Every job that uses the folder has a shared lock on a file
// beside it, and the mount's server stays until it can lock that file alone.
class Hold {
 public:
  Hold(const storage::BucketMount& wanted, const std::string& root) {
    const std::string folder = storage::JoinPath(root, wanted.bucket);
    const std::string users = storage::JoinPath(root, "." + wanted.bucket + ".users");
    std::error_code error;
    std::filesystem::create_directories(root, error);
    use_ = Locked(users, O_CREAT | O_NOFOLLOW, LOCK_SH);
    const int failure = error ? error.value() : errno;
    const Descriptor turn = Locked(root, O_DIRECTORY, LOCK_EX);
    if (mount::IsMountPoint(folder)) {
      CheckMode(wanted, folder);
      return;
    }
    if (!use_) {
      throw Error(Formatted("cannot mount {} in {}", wanted.bucket, root),
                  {.cause = std::generic_category().message(failure), .help = kRootHelp});
    }
    // If that fails for any reason but a dead mount, which is cleared, mounting says why.
    std::filesystem::create_directory(folder, error);
    mount_.emplace(wanted.bucket, folder, !wanted.writable, users);
  }

 private:
  std::optional<mount::ScopedMount> mount_;
  Descriptor use_;  // Given up first, so that the server finds the file free.
};

}  // namespace

MountedBuckets::MountedBuckets(const PipelineOptions& options)
    : root_(options.Experiment("gcsfuse_root").value_or(std::string(storage::kDefaultMountRoot))) {
  if (const auto value = options.Experiment("gcsfuse_buckets")) {
    buckets_ = storage::ParseBucketMounts(*value);
  }
  if (!root_.starts_with('/')) {
    throw UsageError(Formatted("gcsfuse_root takes an absolute path, not \"{}\"", root_),
                     {.cause = "workers do not share this working folder"});
  }
  if (options.runner == RunnerKind::kDataflow && root_ != storage::kDefaultMountRoot) {
    throw UsageError(Formatted("Dataflow mounts buckets only in {}", storage::kDefaultMountRoot),
                     {.help = "leave gcsfuse_root out"});
  }
}

std::string MountedBuckets::LocalPath(std::string_view path) const {
  if (!storage::IsBucketPath(path)) return std::string(path);
  const auto [bucket, name] = storage::BucketPath(path);
  if (!std::ranges::contains(buckets_, bucket, &storage::BucketMount::bucket)) {
    throw UsageError(Formatted("the job does not mount the bucket of {}", path),
                     {.help = Formatted("add --experiments=gcsfuse_buckets={}", bucket)});
  }
  return storage::JoinPath(storage::JoinPath(root_, bucket), name);
}

void MountedBuckets::Mount(PipelineOptions& options) const {
  for (const storage::BucketMount& bucket : buckets_) {
    if (ShowsAllBuckets(root_)) {
      CheckMode(bucket, storage::JoinPath(root_, bucket.bucket));
    } else {
      options.held.push_back(std::make_shared<Hold>(bucket, root_));
    }
  }
}

}  // namespace joist
