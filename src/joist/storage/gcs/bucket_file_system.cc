#include "joist/storage/gcs/bucket_file_system.h"

#include <algorithm>
#include <mutex>

#include "joist/base/units.h"
#include "joist/storage/gcs/lease.h"
#include "joist/storage/gcs/location.h"
#include "joist/storage/gcs/object_streams.h"
#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"

namespace joist::storage::gcs {
namespace {

using Kind = BucketError::Kind;

FileInfo Describe(std::string path, const Object& object) {
  return {.path = std::move(path),
          .size = object.size,
          .modified_nanos = object.updated_nanos,
          .generation = object.generation};
}

// The top of a bucket is a folder even while it is empty.
bool IsFolder(const Location& folder) {
  return folder.bucket.HasAnythingUnder(folder.prefix()) || folder.name.empty();
}

struct HeldLease final : FileSystem::Lock {
  std::shared_ptr<Lease> lease;
};

class BucketFileSystem final : public FileSystem {
 public:
  std::unique_ptr<InputFile> Open(const std::string& path) override { return OpenObject(path); }

  std::string ReadAll(const std::string& path) override {
    // A small object may inflate to any size.
    constexpr std::size_t kMaxBytes = 4 * kGiB;
    if (auto bytes = ReadWhole(Location::Of(path), kMaxBytes)) return std::move(*bytes);
    throw Failure(Kind::kInvalid, "read", path, "it is over " + FormatBytes(kMaxBytes));
  }

  std::unique_ptr<OutputStream> Create(const std::string& path, Durability) override {
    return CreateObject(path);
  }

  bool PublishIfAbsent(const std::string& path, std::string_view contents) override {
    const auto [bucket, name] = ToChange(path);
    try {
      bucket.Put(name, contents, {.if_generation = 0});
      return true;
    } catch (const BucketError& error) {
      if (error.kind() == Kind::kChanged) return false;
      throw;
    }
  }

  void Publish(const std::string& path, std::string_view contents) override {
    const auto [bucket, name] = ToChange(path);
    bucket.Put(name, contents, {});
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const Location at = Location::Of(path);
    if (const auto object = FileAt(path, at)) return Describe(path, *object);
    return IsFolder(at) ? std::optional(FileInfo{.path = path, .is_folder = true}) : std::nullopt;
  }

  std::vector<FileInfo> ListStartingWith(const std::string& folder,
                                         std::string_view stem) override {
    const Location at = Location::Of(folder);
    const std::string prefix = at.prefix();
    const ListPage all =
        at.bucket.ListAll({.prefix = prefix + std::string(stem), .by_folder = true});
    std::vector<FileInfo> entries;
    const auto add = [&](std::string_view name, FileInfo entry) {
      // The folder's own marker, and names that no path can reach.
      if (name.empty() || name == "." || name == "..") return;
      entry.path = JoinPath(folder, name);
      entries.push_back(std::move(entry));
    };
    for (const Object& object : all.objects) {
      add(std::string_view(object.name).substr(prefix.size()), Describe("", object));
    }
    for (const std::string_view inner : all.folders) {
      add(inner.substr(prefix.size(), inner.size() - prefix.size() - 1), {.is_folder = true});
    }
    std::ranges::stable_sort(entries, {}, &FileInfo::path);
    return entries;
  }

  void MakeFolders(const std::string&) override {}
  void Sync(const std::string&) override {}

  void Rename(const std::string& from, const std::string& to) override {
    const Location source = ToChange(from);
    const Location target = Location::Of(to);
    Bucket& bucket = source.bucket;
    const std::string action = "rename " + from + " to";
    if (&bucket != &target.bucket) throw Failure(Kind::kInvalid, action, to, "the buckets differ");
    if (source.name == target.name) return;
    if (const auto object = FileAt(from, source)) {
      bucket.Move(*object, target.name, std::nullopt);
      return;
    }
    const std::vector<Object> objects = bucket.ListAll({.prefix = source.prefix()}).objects;
    if (objects.empty()) throw Failure(Kind::kNotFound, action, to, "there is no such object");
    const auto move = [&](std::size_t i) {
      const std::string name = target.prefix() + objects[i].name.substr(source.prefix().size());
      bucket.Move(objects[i], name, std::nullopt);
    };
    InParallel(objects.size() - 1, kRequestsAtOnce, move);
    move(objects.size() - 1);
  }

  // A file and a folder may share a name here. Then only the file goes.
  void Remove(const std::string& path) override {
    const Location at = Location::Of(path);
    // One listing has both: "0" follows "/".
    std::vector<Object> objects =
        at.bucket.ListAll({.prefix = at.name, .end_offset = at.name.empty() ? "" : at.name + '0'})
            .objects;
    if (!path.ends_with('/') && !objects.empty() && objects.front().name == at.name) {
      return Delete(path, objects.front());
    }
    std::erase_if(objects, [&](const Object& seen) { return !seen.name.starts_with(at.prefix()); });
    InParallel(objects.size(), kRequestsAtOnce, [&](std::size_t i) { Delete(path, objects[i]); });
  }

  std::unique_ptr<Lock> TryLock(const std::string& path) override {
    auto held = std::make_unique<HeldLease>();
    held->lease = Lease::TryTake(Location::Of(path));
    if (!held->lease) return nullptr;
    const std::scoped_lock lock(mutex_);
    std::erase_if(leases_, [](const auto& lease) { return lease.expired(); });
    leases_.emplace_back(held->lease);
    return held;
  }

 private:
  static std::optional<Object> FileAt(const std::string& path, const Location& at) {
    return path.ends_with('/') ? std::nullopt : at.bucket.Stat(at.name);
  }

  // Only as it was listed, since the request may arrive long after it was sent.
  void Delete(const std::string& listed_path, const Object& object) {
    try {
      ToChange(listed_path).bucket.Delete(object.name, object.generation);
    } catch (const BucketError& error) {
      if (error.kind() != Kind::kChanged) throw;
    }
  }

  // A process that has lost a lock must change nothing more in that bucket.
  Location ToChange(const std::string& path) {
    Location at = Location::Of(path);
    std::unique_lock lock(mutex_);
    const std::vector<std::weak_ptr<Lease>> leases = leases_;
    lock.unlock();
    for (const auto& held : leases) {
      const auto lease = held.lock();
      if (lease && &lease->object().bucket == &at.bucket) lease->Confirm();
    }
    return at;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Lease>> leases_;
};

}  // namespace

FileSystem& BucketFiles() {
  static BucketFileSystem files;
  return files;
}

}  // namespace joist::storage::gcs
