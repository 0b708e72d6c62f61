#include "joist/mount/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <tuple>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/mount/failure.h"
#include "joist/storage/checksum.h"

namespace joist::mount {
namespace {

namespace fs = std::filesystem;
using storage::Descriptor;

constexpr std::int64_t kItemMemory = 170;
constexpr const char* kUnfinished = ".part";

std::uint64_t OnDisk(std::uint64_t size) { return (size + 4095) / 4096 * 4096; }

// Objects may be private, and whoever can write here decides what the mount's files hold.
Descriptor OpenPrivateFolder(const std::string& path) {
  mkdir(path.c_str(), 0700);
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status = {};
  if (!folder || fstat(folder.get(), &status) != 0) {
    throw SystemError("use the cache folder", path, errno);
  }
  if (status.st_uid != geteuid()) {
    throw Error(Formatted("the cache folder {} belongs to another user", path),
                {.help = "give each user a --cache-dir of their own"});
  }
  if ((status.st_mode & 077) != 0) fchmod(folder.get(), 0700);
  return folder;
}

}  // namespace

DiskCache::DiskCache(const Settings& settings, Memory& memory) : memory_(memory) {
  std::error_code ignored;
  fs::create_directories(settings.cache_dir, ignored);
  const std::string root = settings.cache_dir + "/joist-1";
  OpenPrivateFolder(root);
  for (int slot = 0;; ++slot) {
    folder_ = Formatted("{}/{}.{}", root, settings.bucket.empty() ? "_" : settings.bucket, slot);
    lock_ = OpenPrivateFolder(folder_);
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) break;
    if (errno != EWOULDBLOCK) throw SystemError("lock", folder_, errno);
  }
  Load();
  limit_ = std::min(settings.cache_bytes, (bytes_ + fs::space(folder_).available) / 10 * 9);
  MakeRoomLocked(0);
}

void DiskCache::Load() {
  std::vector<std::tuple<std::int64_t, Key, std::uint64_t>> found;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    const std::string name = file.path().filename();
    Key key;
    struct stat status = {};
    if (name.ends_with(kUnfinished)) {
      unlink(file.path().c_str());
    } else if (name.size() == key.size() && stat(file.path().c_str(), &status) == 0) {
      name.copy(key.data(), key.size());
      found.emplace_back(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec, key,
                         status.st_size);
    }
  }
  std::ranges::sort(found);
  for (const auto& [time, key, size] : found) {
    InsertLocked(key, size);
    Release(key, /*keep=*/true);
  }
}

DiskCache::Key DiskCache::KeyOf(const Source& source) {
  const Version& version = source.version;
  const std::string text = Formatted("{}\n{}\n{}\n{}\n{}", source.bucket().name(), source.name,
                                     version.generation, version.size, version.crc32c.value_or(0));
  Key key;
  Digest(Digest::Kind::kSha256).Add(text).Finish().copy(key.data(), key.size());
  return key;
}

std::string DiskCache::PathOf(const Key& key) const {
  return folder_ + "/" + std::string(key.data(), key.size());
}

DiskCache::Entry DiskCache::Open(const Source& source) {
  const Key key = KeyOf(source);
  {
    const std::scoped_lock lock(mutex_);
    const auto found = items_.find(key);
    if (found == items_.end() || !found->second.whole) return nullptr;
    if (Item& item = found->second; item.users++ == 0) {
      unused_.erase(item.age);
      unused_bytes_ -= item.bytes;
    }
  }
  Descriptor file(open(PathOf(key).c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file || fstat(file.get(), &status) != 0 ||
      !std::cmp_equal(status.st_size, source.version.size)) {
    Release(key, /*keep=*/false);
    return nullptr;
  }
  // Only a later mount reads this, to tell old entries from new, so it need not be exact.
  if (time(nullptr) - status.st_mtime > 600) futimens(file.get(), nullptr);
  return {new Descriptor(std::move(file)), [this, key](const Descriptor* closed) {
            delete closed;
            Release(key, /*keep=*/true);
          }};
}

std::shared_ptr<DiskCache::Filling> DiskCache::Start(const Source& source) {
  const Key key = KeyOf(source);
  {
    const std::scoped_lock lock(mutex_);
    if (items_.contains(key) || !MakeRoomLocked(OnDisk(source.version.size))) return nullptr;
    InsertLocked(key, source.version.size);
  }
  const std::string path = PathOf(key) + kUnfinished;
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  return std::make_shared<Filling>(*this, key, source.version, std::move(file));
}

DiskCache::Items::iterator DiskCache::InsertLocked(const Key& key, std::uint64_t size) {
  bytes_ += OnDisk(size);
  memory_.CountMetadata(kItemMemory);
  return items_.emplace(key, Item{.bytes = OnDisk(size), .users = 1}).first;
}

void DiskCache::EraseLocked(Items::iterator item) {
  unlink(PathOf(item->first).c_str());
  bytes_ -= item->second.bytes;
  memory_.CountMetadata(-kItemMemory);
  items_.erase(item);
}

bool DiskCache::MakeRoomLocked(std::uint64_t bytes) {
  if (bytes_ - unused_bytes_ + bytes > limit_) return false;
  while (bytes_ + bytes > limit_) {
    const auto oldest = items_.find(unused_.front());
    unused_.pop_front();
    unused_bytes_ -= oldest->second.bytes;
    EraseLocked(oldest);
  }
  return true;
}

void DiskCache::Release(const Key& key, bool keep) {
  const std::scoped_lock lock(mutex_);
  const auto found = items_.find(key);
  Item& item = found->second;
  item.whole = keep;
  if (--item.users > 0) return;
  if (!keep) return EraseLocked(found);
  item.age = unused_.insert(unused_.end(), key);
  unused_bytes_ += item.bytes;
}

DiskCache::Filling::~Filling() {
  if (!published_) unlink((cache_.PathOf(key_) + kUnfinished).c_str());
  cache_.Release(key_, published_);
}

bool DiskCache::Filling::Add(std::uint64_t offset, std::string_view bytes) {
  const Range range = {offset, offset + bytes.size()};
  if (Gaps(range).empty()) return false;
  try {
    WriteExactly(file_, offset, bytes);
  } catch (const Failure& failure) {
    Report(Severity::kWarning, Formatted("an object is left out of the cache: {}", failure.what()));
    const std::scoped_lock lock(mutex_);
    failed_ = true;
    return false;
  }
  const std::scoped_lock lock(mutex_);
  const std::uint64_t before = held_.count();
  held_.Add(range);
  return before < version_.size && held_.count() == version_.size;
}

void DiskCache::Filling::Finish() {
  std::array<char, 64 * kKiB> buffer;
  std::uint32_t checksum = 0;
  std::uint64_t size = 0;
  while (const std::size_t count = file_.ReadAt(size, buffer).value_or(0)) {
    checksum = storage::Crc32c({buffer.data(), count}, checksum);
    size += count;
  }
  const std::string path = cache_.PathOf(key_);
  if (size != version_.size || checksum != version_.crc32c.value_or(checksum)) {
    Report(Severity::kError, Formatted("{} is left out of the cache: its checksum differs", path));
    const std::scoped_lock lock(mutex_);
    failed_ = true;
  } else if (fdatasync(file_.get()) == 0 &&
             rename((path + kUnfinished).c_str(), path.c_str()) == 0) {
    published_ = true;
    const std::scoped_lock lock(cache_.mutex_);
    cache_.items_.at(key_).whole = true;
  }
}

bool DiskCache::Filling::Read(std::uint64_t offset, std::span<char> buffer) const {
  {
    const std::scoped_lock lock(mutex_);
    if (failed_ || !held_.Gaps({offset, offset + buffer.size()}).empty()) return false;
  }
  return file_.ReadAt(offset, buffer) == buffer.size();
}

std::vector<Range> DiskCache::Filling::Gaps(Range range) const {
  const std::scoped_lock lock(mutex_);
  return failed_ ? std::vector<Range>() : held_.Gaps(range);
}

bool DiskCache::Filling::IsHalfDone() const {
  const std::scoped_lock lock(mutex_);
  return !failed_ && held_.count() >= version_.size / 2 && held_.count() < version_.size;
}

}  // namespace joist::mount
