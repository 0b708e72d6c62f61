#include "joist/workflow/run/checksums.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <thread>
#include <utility>

#include "joist/base/digest.h"
#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/storage/bucket.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"

namespace joist::workflow {
namespace {

// Smaller files are read faster than they are looked up.
constexpr std::uint64_t kWorthRemembering = 64 * kKiB;
constexpr std::uint64_t kWorthWaitingFor = 16 * kMiB;
constexpr double kTickSeconds = 0.02;
constexpr std::string_view kEndOfName("\0", 1);

std::optional<struct stat> Status(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::int64_t Nanos(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

double Seconds(std::int64_t nanos) { return static_cast<double>(nanos) / 1e9; }

// Now, in nanoseconds, by the clock that stamps files. It lags by up to kTickSeconds.
std::int64_t FileClock() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return Nanos(now);
}

std::string SizeAndTime(const struct stat& status) {
  return Formatted("{} {} {}", status.st_size, Nanos(status.st_mtim), Nanos(status.st_ctim));
}

// Changes whenever the file's bytes do, once it is settled.
std::string Stamp(const struct stat& status) {
  return Formatted("{} {} {}", status.st_dev, status.st_ino, SizeAndTime(status));
}

// A write within the same tick of the file system's clock would leave the stamp as it is.
double TickOf(const struct stat& status) { return status.st_ctim.tv_nsec == 0 ? 2 : kTickSeconds; }
double SecondsUntilSettled(const struct stat& status) {
  return Seconds(Nanos(status.st_ctim) - FileClock()) + TickOf(status);
}

// Sorted. None for what is no folder, or is closed to this user and so to the task.
std::vector<std::string> PathsIn(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error);
       !error && entry != std::default_sentinel; entry.increment(error)) {
    if (entry->path().filename() != "__pycache__") paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

// What a path stands for when nothing has that very name.
std::vector<std::string> Expansions(const std::string& path) {
  std::vector<std::string> paths;
  if (path.contains('*') && !path.contains(' ') && path.find_first_of("/.") != std::string::npos) {
    try {
      for (const auto& file : storage::Match(path, /*allow_empty=*/true))
        paths.push_back(file.path);
    } catch (const UsageError&) {
      // Ignored: text that is no glob names no file.
    }
  } else if (path.contains('/')) {
    paths = PathsIn(storage::ParentPath(path));
    const std::string start = storage::BaseName(path) + "-";
    std::erase_if(paths,
                  [&](const auto& other) { return !storage::BaseName(other).starts_with(start); });
  }
  return paths;
}

}  // namespace

std::string Sha256(std::string_view text) {
  return Digest(Digest::Kind::kSha256).Add(text).Finish();
}

double TimeBetweenWrites() {
  const double now = SecondsNow();
  // The count is for a clock that is set back meanwhile.
  for (int waits = 0; Seconds(FileClock()) < now && waits < 100; ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return now;
}

std::string LocalPath(const std::string& uri) {
  const std::string_view scheme = storage::Scheme(uri);
  if (scheme != "gs" && scheme != "s3" && scheme != "minio" && scheme != "file") return uri;
  const std::string rest = uri.substr(scheme.size() + 3);
  return scheme == "file" ? rest : Formatted("/{}/{}", scheme == "gs" ? "gcs" : scheme, rest);
}

std::string Checksums::Guarded(const std::string& uri, const LeavesOut& leaves_out,
                               const std::function<std::string(const std::string&)>& local) {
  const std::string_view scheme = storage::Scheme(uri);
  const bool is_bucket = scheme == "gs";
  if (!scheme.empty() && scheme != "file" && !is_bucket) return kUnchecked;
  const std::string place = is_bucket ? uri.substr(0, uri.find('/', 5)) : uri;
  if (const std::scoped_lock lock(mutex_); is_bucket && failed_.contains(place)) return kUnreadable;
  try {
    return is_bucket ? OfObjects(uri, leaves_out) : local(LocalPath(uri));
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    if (const std::scoped_lock lock(mutex_); failed_.insert(place).second) {
      Warn(Formatted("tasks that use {} are not cached: {}", place, error.what()));
    }
    return kUnreadable;
  }
}

// The service's own checksums save the download. The listing covers an object, a folder, shards,
// and all that a glob could match.
std::string Checksums::OfObjects(const std::string& uri, const LeavesOut& leaves_out) {
  const std::size_t slash = std::min(uri.find('/', 5), uri.size());
  const std::size_t wildcard = uri.find_first_of("*?[{");
  const std::string prefix =
      uri.substr(0, wildcard).substr(std::min({slash + 1, uri.size(), wildcard}));
  const bool is_open = prefix.empty() || prefix.ends_with('/') || wildcard != std::string::npos;
  const auto bucket = storage::OpenBucket(uri.substr(5, slash - 5), {.retries = {.attempts = 3}});
  Digest digest(Digest::Kind::kSha256);
  bool found = false;
  std::string token;
  do {
    if (stop_()) throw Cancelled();
    const storage::ListPage page = bucket->List({.prefix = prefix}, token);
    for (const storage::Object& object : page.objects) {
      const std::string rest = object.name.substr(prefix.size());
      if (!is_open && !rest.empty() && rest[0] != '/' && rest[0] != '-') continue;
      found = true;
      if (leaves_out && leaves_out(object.updated_nanos)) continue;
      digest.Add(Formatted("{}\n{} {}\n", rest, object.size,
                           object.crc32c ? std::int64_t{*object.crc32c} : object.generation));
    }
    token = page.next;
  } while (!token.empty());
  return found ? "objects:" + digest.Finish() : kAbsent;
}

std::string Checksums::Hash(const std::string& path, std::uint64_t size) {
  const auto file = storage::LocalFiles().Open(path);
  Digest digest(Digest::Kind::kSha256);
  std::string buffer(std::min(size, 256 * kKiB), '\0');
  for (std::uint64_t done = 0; done < size;) {
    if (stop_()) throw Cancelled();
    const std::size_t count =
        file->ReadAt(done, std::span(buffer).first(std::min(buffer.size(), size - done)));
    if (count == 0) break;
    digest.Add({buffer.data(), count});
    done += count;
  }
  return "sha256:" + digest.Finish();
}

std::string Checksums::OfFile(const std::string& path, const struct stat& status) {
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size < kWorthRemembering) return Hash(path, size);
  const std::string stamp = Stamp(status);
  if (const std::scoped_lock lock(mutex_); known_.contains({path, stamp}))
    return known_[{path, stamp}];
  std::optional<std::string> checksum = store_.KnownChecksum(path, stamp);
  if (!checksum) {
    const double wait = SecondsUntilSettled(status);
    if (wait > 0 && (size < kWorthWaitingFor || wait > TickOf(status))) return Hash(path, size);
    std::this_thread::sleep_for(std::chrono::duration<double>(wait));
    checksum = Hash(path, size);
    store_.RememberChecksum(path, stamp, *checksum);
  }
  const std::scoped_lock lock(mutex_);
  return known_[{path, stamp}] = *checksum;
}

std::string Checksums::OfStart(const std::string& path, std::uint64_t size) {
  return Guarded(path, {}, [&](const std::string& local) -> std::string {
    const std::optional<struct stat> status = Status(local);
    if (!status || !S_ISREG(status->st_mode)) return kAbsent;
    return std::cmp_equal(status->st_size, size) ? OfFile(local, *status) : Hash(local, size);
  });
}

Checksums::LeavesOut Checksums::WrittenByTasks(const std::string& text, double since) {
  std::map<double, double> starts_by_end;  // Of spans that do not overlap.
  for (auto [start, end] : store_.TimesOfTasksGiven(text)) {
    start = std::max(start - kTickSeconds, since);
    if (end < start) continue;
    if (!starts_by_end.empty() && start <= starts_by_end.rbegin()->first) {
      const auto last = starts_by_end.extract(std::prev(starts_by_end.end()));
      start = last.mapped();
      end = std::max(end, last.key());
    }
    starts_by_end[end] = start;
  }
  return [starts_by_end = std::move(starts_by_end)](std::int64_t changed_nanos) {
    const auto span = starts_by_end.lower_bound(Seconds(changed_nanos));
    return span != starts_by_end.end() && span->second <= Seconds(changed_nanos);
  };
}

void Checksums::Walk(const std::string& path, const Visit& visit) {
  std::set<std::pair<dev_t, ino_t>> seen;
  if (const auto root = Status(store_.root())) seen.emplace(root->st_dev, root->st_ino);
  for (std::vector<std::string> left = {path}; !left.empty();) {
    if (stop_()) throw Cancelled();
    const std::string next = std::move(left.back());
    left.pop_back();
    const std::optional<struct stat> status = Status(next);
    if (!status) continue;
    if (S_ISREG(status->st_mode)) {
      visit(next, *status);
    } else if (S_ISDIR(status->st_mode) && seen.emplace(status->st_dev, status->st_ino).second) {
      visit(next, *status);
      left.append_range(PathsIn(next));
    }
  }
}

std::string Checksums::OfArtifact(const std::string& uri) {
  return Guarded(uri, {}, [&](const std::string& path) -> std::string {
    const std::optional<struct stat> top = Status(path);
    if (!top) return kAbsent;
    if (S_ISREG(top->st_mode)) return OfFile(path, *top);
    Digest digest(Digest::Kind::kSha256);
    Walk(path, [&](const std::string& file, const struct stat& status) {
      digest.Add(std::string_view(file).substr(path.size())).Add(kEndOfName);
      digest.Add(S_ISREG(status.st_mode) ? OfFile(file, status) : "folder");
    });
    return "folder:" + digest.Finish();
  });
}

std::shared_future<std::string> Checksums::OfProgram(const std::string& path) {
  const auto read = [this, path] { return OfArtifact(path); };
  const std::optional<struct stat> status = Status(path);
  const std::string stamp = status && SecondsUntilSettled(*status) <= 0 ? Stamp(*status) : "";
  std::unique_lock lock(mutex_);
  if (const auto known = programs_.find({path, stamp}); known != programs_.end())
    return known->second;
  if (!stamp.empty() && std::cmp_greater_equal(status->st_size, kWorthWaitingFor) &&
      !store_.HasSeen(path)) {
    return programs_[{path, stamp}] = std::async(std::launch::async, read);
  }
  lock.unlock();
  std::shared_future<std::string> checksum = std::async(std::launch::deferred, read);
  checksum.wait();
  lock.lock();
  if (!stamp.empty()) programs_.try_emplace({path, stamp}, checksum);
  return checksum;
}

std::string Checksums::OfMention(const std::string& text, std::optional<double> since) {
  const LeavesOut leaves_out = since ? WrittenByTasks(text, *since) : nullptr;
  return Guarded(text, leaves_out, [&](const std::string& path) -> std::string {
    const std::optional<struct stat> top = Status(path);
    if (top && S_ISREG(top->st_mode)) return OfFile(path, *top);
    const std::vector<std::string> paths = top ? std::vector{path} : Expansions(path);
    if (paths.empty()) return kAbsent;
    Digest digest(Digest::Kind::kSha256);
    for (const std::string& start : paths) {
      Walk(start, [&](const std::string& file, const struct stat& status) {
        if (leaves_out && (!S_ISREG(status.st_mode) || leaves_out(Nanos(status.st_ctim)))) return;
        digest.Add(file)
            .Add(kEndOfName)
            .Add(S_ISREG(status.st_mode) ? SizeAndTime(status) : "folder");
      });
    }
    return "listing:" + digest.Finish();
  });
}

}  // namespace joist::workflow
