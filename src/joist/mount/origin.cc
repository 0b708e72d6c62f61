#include "joist/mount/origin.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/mount/failure.h"

namespace joist::mount {
namespace {

constexpr std::uint64_t kCompletionBytes = 16 * kMiB;
constexpr int kCompleters = 4;

// Downloads what the cache lacks, taking turns at `next` with others.
void Complete(Resources& resources, const Source& source, DiskCache::Filling& filling,
              std::atomic<std::uint64_t>& next) {
  const std::uint64_t size = source.version.size;
  for (std::uint64_t begin = 0; (begin = next.fetch_add(kCompletionBytes)) < size;) {
    for (Range gap : filling.Gaps({begin, std::min(size, begin + kCompletionBytes)})) {
      if (resources.stopping) return;
      bool whole = false;
      source.bucket().Download(source.name, {source.version.generation, gap.begin, gap.size()},
                               [&](const storage::Served& /*object*/, std::string_view bytes) {
                                 whole |= filling.Add(gap.begin, bytes);
                                 gap.begin += bytes.size();
                                 return !resources.stopping;
                               });
      if (whole) filling.Finish();
    }
  }
}

}  // namespace

Origin::~Origin() {
  if (filling_ && !completing_ && !resources_.stopping && filling_->IsHalfDone()) {
    CompleteInBackground();
  }
}

void Origin::StartCaching(bool whole) {
  if (!resources_.cache) return;
  {
    const std::scoped_lock lock(mutex_);
    asked_to_cache_ = true;
    if (!whole || std::exchange(completing_, true)) return;
  }
  if (filling()) CompleteInBackground();
}

// Made on first use, so that a thread that downloads pays for the new file.
std::shared_ptr<DiskCache::Filling> Origin::filling() {
  const std::scoped_lock lock(mutex_);
  if (asked_to_cache_ && !std::exchange(started_, true)) {
    filling_ = resources_.cache->Start(source_);
  }
  return filling_;
}

void Origin::CompleteInBackground() {
  const auto next = std::make_shared<std::atomic<std::uint64_t>>(0);
  for (int i = 0; i < kCompleters; ++i) {
    resources_.chores->Post([&resources = resources_, source = source_, filling = filling_, next] {
      try {
        Complete(resources, source, *filling, *next);
      } catch (const std::exception& error) {
        Report(Severity::kDebug, Formatted("an object is left out of the cache: {}", error.what()));
      }
    });
  }
}

bool Origin::Fetch(std::uint64_t offset, std::span<char> buffer,
                   const std::atomic<bool>* unwanted) {
  if (const auto copy = filling(); copy && copy->Read(offset, buffer)) return true;
  std::size_t filled = 0;
  bool dropped = false;
  source_.bucket().Download(source_.name, {source_.version.generation, offset, buffer.size()},
                            [&](const storage::Served& /*object*/, std::string_view bytes) {
                              filled += bytes.copy(buffer.data() + filled, buffer.size() - filled);
                              // The connection is worth more than a short remainder.
                              dropped =
                                  unwanted != nullptr && *unwanted && buffer.size() - filled > kMiB;
                              return !dropped;
                            });
  if (dropped) return false;
  if (filled < buffer.size()) {
    throw Failure(EIO, Formatted("{} is shorter than its listed size", source_.path()));
  }
  return true;
}

void Origin::Keep(std::uint64_t offset, std::span<const char> bytes, bool may_wait) {
  const auto copy = filling();
  if (!copy || !copy->Add(offset, {bytes.data(), bytes.size()})) return;
  if (may_wait) {
    copy->Finish();
  } else {
    resources_.downloads->Post([copy] { copy->Finish(); });
  }
}

}  // namespace joist::mount
