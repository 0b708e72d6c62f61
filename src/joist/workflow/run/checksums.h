#pragma once

#include <sys/stat.h>

#include <functional>
#include <future>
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

// A time, in seconds, that is after the stamp of every file written so far, and not after that of
// any written once this returns. Waits for a tick of the clock that stamps files.
double TimeBetweenWrites();

// Checksums of what lies at paths and gs:// URIs. Thread-safe. Throws Cancelled.
class Checksums {
 public:
  Checksums(Store& store, const StopRequested& stop) : store_(store), stop_(stop) {}

  // Of the bytes of a file, as sha256sum gives it, or of all names and bytes in a folder.
  std::string OfArtifact(const std::string& uri);
  // The same for a program, which many tasks share. A large one that no earlier run has seen is
  // read in the background, so that a task can start meanwhile. Any other is ready at once.
  std::shared_future<std::string> OfProgram(const std::string& path);
  // Of what a piece of text may name. A file counts by its bytes. A folder, the matches of a glob
  // and the shards PATH-* count by names, sizes and times, because the task may read few of them.
  // With `since`, those leave out what has been written from then on while a task that was given
  // this text was running: they change only when a file is edited, removed or added from outside.
  std::string OfMention(const std::string& text, std::optional<double> since = {});
  // Of the first `size` bytes of a file.
  std::string OfStart(const std::string& path, std::uint64_t size);

 private:
  using Visit = std::function<void(const std::string& path, const struct stat& status)>;
  using PathAndStamp = std::pair<std::string, std::string>;
  using LeavesOut = std::function<bool(std::int64_t changed_nanos)>;  // Empty for nothing.

  LeavesOut WrittenByTasks(const std::string& text, double since);
  // Calls `local` for a path and lists a bucket. Gives kUnreadable in place of an error.
  std::string Guarded(const std::string& uri, const LeavesOut& leaves_out,
                      const std::function<std::string(const std::string&)>& local);
  std::string OfObjects(const std::string& uri, const LeavesOut& leaves_out);
  std::string OfFile(const std::string& path, const struct stat& status);
  std::string Hash(const std::string& path, std::uint64_t size);
  // Visits all under `path` in order, through links, except the root of the runs.
  void Walk(const std::string& path, const Visit& visit);

  Store& store_;
  const StopRequested& stop_;
  std::mutex mutex_;
  std::map<PathAndStamp, std::string> known_;
  std::set<std::string> failed_;  // Paths, and whole buckets.
  // Last, so that those in the background end before what they use.
  std::map<PathAndStamp, std::shared_future<std::string>> programs_;
};

// The path at which a task finds an artifact: /gcs/b/x for gs://b/x, as on Kubeflow.
std::string LocalPath(const std::string& uri);

}  // namespace joist::workflow
