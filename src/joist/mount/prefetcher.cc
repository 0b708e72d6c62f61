#include "joist/mount/prefetcher.h"

#include <algorithm>
#include <utility>

#include "joist/base/units.h"

namespace joist::mount {
namespace {

constexpr int kMostSkipped = 8;  // Files between two that still count as in order.
constexpr int kShortestRun = 3;
constexpr int kMostAhead = 64;
constexpr int kMostUnclaimed = 512;
constexpr std::size_t kMostRuns = 32;
constexpr std::uint64_t kLeastOfEach = 256 * kKiB;
constexpr std::uint64_t kMostOfEach = 8 * kMiB;

std::string ExtensionOf(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  const bool is_word = dot != std::string::npos && name.size() - dot <= 9 &&
                       name.find_first_not_of("0123456789-", dot + 1) == dot + 1;
  return is_word ? name.substr(dot) : "";
}

}  // namespace

Prefetcher::Run& Prefetcher::FollowLocked(const NodePtr& folder, const std::string& name) {
  const std::vector<NodePtr> before = tree_.Neighbours(folder, name, -kMostSkipped, false);
  auto run = runs_.end();
  for (const NodePtr& node : before) {
    run = std::ranges::find(runs_, node->number, &Run::last);
    if (run != runs_.end()) break;
  }
  // A run goes on from the end of one folder to the start of another.
  if (before.empty() && !runs_.empty() && runs_.front().at_end) run = runs_.begin();
  if (run == runs_.end()) {
    if (runs_.size() == kMostRuns) runs_.pop_back();
    run = runs_.insert(runs_.begin(), Run{.appetite = kMostOfEach});
  }
  runs_.splice(runs_.begin(), runs_, run);
  return *run;
}

void Prefetcher::NoteReading(const NodePtr& node) {
  const auto [folder, name] = tree_.PlaceOf(node);
  if (!folder) return;
  const std::scoped_lock lock(mutex_);
  Run& run = FollowLocked(folder, name);
  run.last = node->number;
  run.length = std::min(run.length + 1, kMostAhead);
  if (run.extensions.size() < kMostAhead) run.extensions.insert(ExtensionOf(name));
  if (run.length < kShortestRun) return;

  const std::vector<NodePtr> after =
      tree_.Neighbours(folder, name, std::min(2 * run.length, kMostAhead), false);
  run.at_end = after.size() < kMostSkipped;
  std::uint64_t planned = 0;
  for (const NodePtr& next : after) {
    if (planned >= resources_.window || unclaimed_ >= kMostUnclaimed) break;
    if (const auto found = started_.find(next->number); found != started_.end()) {
      const std::shared_ptr<Reader>& reader = found->second.reader;
      if (reader) planned += std::min(reader->source().version.size, run.appetite);
      continue;
    }
    if (!run.extensions.contains(ExtensionOf(tree_.PlaceOf(next).second))) continue;
    try {
      auto reader = std::make_shared<Reader>(resources_, tree_.Locate(next));
      const std::uint64_t bytes = std::min(reader->source().version.size, run.appetite);
      reader->Prefetch(bytes);
      planned += bytes;
      started_[next->number] = {std::move(reader), Clock::now()};
      ++unclaimed_;
    } catch (const std::exception&) {
      return;  // It has just been removed.
    }
  }
}

void Prefetcher::NoteRead(const NodePtr& node, const Reader& reader) {
  const std::uint64_t read = reader.bytes_read();
  if (read == 0) return;
  const std::uint64_t appetite = 2 * read >= reader.source().version.size
                                     ? kMostOfEach
                                     : std::clamp(read, kLeastOfEach, kMostOfEach);
  const std::scoped_lock lock(mutex_);
  // The kernel tells of a close when it likes, so the run may have moved on.
  const auto run = std::ranges::find(runs_, node->number, &Run::last);
  if (!runs_.empty()) (run == runs_.end() ? runs_.front() : *run).appetite = appetite;
}

std::shared_ptr<Reader> Prefetcher::Claim(const NodePtr& node) {
  const std::scoped_lock lock(mutex_);
  // The entry stays for a while, so that a run just behind this reader does not fetch it again.
  Started& started = started_[node->number];
  started.time = Clock::now();
  if (started.reader) --unclaimed_;
  return std::exchange(started.reader, nullptr);
}

void Prefetcher::DropIdle(Clock::time_point time) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point recently = Clock::now() - std::chrono::milliseconds(500);
  std::erase_if(started_, [&](const auto& entry) {
    const auto& [reader, since] = entry.second;
    if (since >= (reader ? time : recently)) return false;
    if (reader) --unclaimed_;
    return true;
  });
}

}  // namespace joist::mount
