#include "joist/transforms/io/files.h"

#include <cstdlib>
#include <map>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/file_system.h"
#include "joist/transforms/core/create.h"

namespace joist {
namespace {

// The size of each file that was emitted and is still there.
using SeenFiles = std::map<std::string, std::int64_t>;

struct WatchFn {
  static constexpr bool kUnbounded = true;

  SeenFiles InitialRestriction(const std::string&) const { return {}; }

  void Process(const std::string&, Tracker<SeenFiles>& tracker, Output<SourceFile>& out) const {
    const Timestamp now = Timestamp::Now();
    const SeenFiles& before = tracker.restriction();
    SeenFiles seen;
    for (const storage::FileInfo& file : storage::Match(pattern, /*allow_empty=*/true)) {
      const auto size = static_cast<std::int64_t>(file.size);
      if (const auto known = before.find(file.path); known != before.end()) {
        if (known->second != size) {
          Warn(Formatted("{} changed after it was read, and is not read again", file.path));
        }
      } else if (IsSettled(file, now)) {
        out.At(now, {file.path, size, file.generation});
      } else {
        continue;
      }
      seen.emplace(file.path, size);
    }
    tracker.SetWatermark(now - options.watermark_lag);
    tracker.Resume(std::move(seen), options.interval);
  }

  // A time far ahead comes from another machine's clock, not from a write going on.
  bool IsSettled(const storage::FileInfo& file, Timestamp now) const {
    return std::abs(now.millis - file.modified_nanos / 1'000'000) >= options.interval.millis;
  }

  std::string pattern;
  WatchOptions options;
};

}  // namespace

std::vector<SourceFile> ListFiles(Pipeline& pipeline, const std::string& pattern) {
  return pipeline.Once("files of " + pattern, [&] {
    std::vector<SourceFile> files;
    for (storage::FileInfo& file : storage::Match(pattern)) {
      files.push_back(
          {std::move(file.path), static_cast<std::int64_t>(file.size), file.generation});
    }
    return files;
  });
}

PTransform<Pipeline&, PCollection<SourceFile>> MatchFiles(std::string pattern) {
  return {"MatchFiles", [pattern = std::move(pattern)](Pipeline& pipeline) {
            return pipeline | Create(ListFiles(pipeline, pattern));
          }};
}

PTransform<Pipeline&, PCollection<SourceFile>> WatchFiles(std::string pattern,
                                                          WatchOptions options) {
  if (options.interval.millis <= 0) throw UsageError("WatchFiles needs an interval above zero");
  return {"WatchFiles", [fn = WatchFn{std::move(pattern), options}](Pipeline& pipeline) {
            return internal::ApplyDoFn(pipeline | Impulse(), fn);
          }};
}

}  // namespace joist
