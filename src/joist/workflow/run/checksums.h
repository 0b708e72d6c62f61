#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "joist/workflow/lineage/store.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {

// What stands in the place of a checksum when
inline constexpr const char* kAbsent = "absent";          // nothing is there;
inline constexpr const char* kUnchecked = "unchecked";    // Joist does not read that kind of URI;
inline constexpr const char* kUnreadable = "unreadable";  // it could not be read just now.

std::string Sha256(std::string_view text);

// Now, in nanoseconds, by the clock that stamps files.
std::int64_t FileClock();

// Checksums of what lies at paths and gs:// URIs. Thread-safe. Throws Cancelled.
class Checksums {
 public:
  Checksums(Store& store, const StopRequested& stop) : store_(store), stop_(stop) {}

  // Of the bytes of a file, as sha256sum gives it, or of all names and bytes in a folder.
  std::string OfArtifact(const std::string& uri);
  // Of what a piece of text may name. A file counts by its bytes. A folder, the matches of a glob
  // and the shards PATH-* count by names, sizes and times, because the task may read few of them.
  // Of those, `before` leaves out the files that have changed since that FileClock().
  std::string OfMention(const std::string& text, std::optional<std::int64_t> before = {});
  // Whether the first `size` bytes of a file have this checksum.
  bool StartsWith(const std::string& path, std::uint64_t size, const std::string& checksum);

 private:
  using Visit = std::function<void(const std::string& path, const struct stat& status)>;

  // Calls `local` for a path and lists a bucket. Gives kUnreadable in place of an error.
  std::string Guarded(const std::string& uri, std::optional<std::int64_t> before,
                      const std::function<std::string(const std::string&)>& local);
  std::string OfObjects(const std::string& uri, std::optional<std::int64_t> before);
  std::string OfFile(const std::string& path, const struct stat& status);
  std::string Hash(const std::string& path, std::uint64_t size);
  // Visits all under `path` in order, through links, except the root of the runs.
  void Walk(const std::string& path, const Visit& visit);

  Store& store_;
  const StopRequested& stop_;
  std::mutex mutex_;
  std::map<std::string, std::string> by_stamp_;
  std::set<std::string> failed_;  // Paths, and whole buckets.
};

// The path at which a task finds an artifact: /gcs/b/x for gs://b/x, as on Kubeflow.
std::string LocalPath(const std::string& uri);

}  // namespace joist::workflow
