#include "joist/mount/catalog.h"

#include <algorithm>
#include <cerrno>
#include <future>
#include <utility>

#include "joist/base/format.h"
#include "joist/mount/failure.h"

namespace joist::mount {
namespace {

// How soon after one listing another counts as part of the same walk, and so also how old a
// listing that was fetched ahead may be.
constexpr Clock::duration kWalkPause = std::chrono::seconds(5);
constexpr int kFoldersAhead = 16;
constexpr int kPagesAhead = 2;
constexpr int kMissesBeforeListing = 3;
constexpr int kAttempts = 5;

[[noreturn]] void GiveUp(const Source& folder) {
  throw Failure(EIO, Formatted("{} keeps changing while it is listed", folder.path()));
}

}  // namespace

Catalog::Catalog(Resources& resources, BucketOpener open)
    : resources_(resources),
      settings_(resources.settings),
      open_(std::move(open)),
      tree_(settings_, resources.memory,
            settings_.bucket.empty() ? nullptr : OpenVolume(settings_.bucket)) {}

Volume* Catalog::OpenVolume(const std::string& name) {
  std::shared_ptr<storage::Bucket> bucket = open_(name);
  bucket->List({.prefix = settings_.only_dir, .page_size = 1}, "");
  return &volumes_.emplace_back(std::move(bucket), settings_.only_dir);
}

NodePtr Catalog::LookupBucket(const NodePtr& root, const std::string& name) {
  if (NodePtr known = tree_.Child(root, name)) return known;
  if (!storage::BucketNameFault(name).empty()) return nullptr;
  const std::scoped_lock lock(buckets_mutex_);
  if (NodePtr known = tree_.Child(root, name)) return known;
  try {
    return tree_.AddFolder(root, name, OpenVolume(name), /*empty=*/false);
  } catch (const storage::BucketError& error) {
    if (error.kind() != storage::BucketError::Kind::kNotFound) throw;
    return nullptr;
  }
}

NodePtr Catalog::Lookup(const NodePtr& folder, const std::string& name) {
  if (folder->folder->volume == nullptr) return LookupBucket(folder, name);
  if (const std::optional<NodePtr> known = tree_.FreshChild(folder, name)) return *known;
  const std::string object = name.ends_with('\n') ? name.substr(0, name.size() - 1) : name;
  for (int attempt = 1;; ++attempt) {
    const Clock::time_point asked = Clock::now();
    const Source place = tree_.Locate(folder);
    const int fault = NameFault(place.name + object);
    if (fault == ENAMETOOLONG) throw Failure(fault);
    if (fault != 0 || !IsShown(place, object)) return nullptr;
    const Sighting sighting = Ask(place, object);
    if (tree_.Merge(folder, {&sighting, 1}, asked)) {
      if (sighting.file || sighting.folder) NoteMiss(folder);
      return tree_.Child(folder, name);
    }
    if (attempt == kAttempts) GiveUp(place);
  }
}

Sighting Catalog::Ask(const Source& folder, const std::string& name) {
  std::packaged_task<bool()> probe(
      [bucket = folder.volume->bucket, prefix = folder.name + name + "/"] {
        return NameFault(prefix) == 0 && bucket->HasAnythingUnder(prefix);
      });
  std::future<bool> is_folder = probe.get_future();
  resources_.probes->Post(std::move(probe));
  Sighting sighting = {.name = name};
  if (const auto object = folder.bucket().Stat(folder.name + name)) {
    sighting.file = VersionOf(*object);
  }
  sighting.folder = is_folder.get();
  return sighting;
}

void Catalog::Refresh(const NodePtr& node) {
  if (node->folder) return;
  if (const auto [folder, name] = tree_.PlaceOf(node); folder) Lookup(folder, name);
}

// A program that names the files of a folder one by one pays for a listing of it, a little with
// each name, so that a few names never cost the listing of millions.
void Catalog::NoteMiss(const NodePtr& folder) {
  if (settings_.metadata_ttl == Clock::duration() || tree_.IsFull()) return;
  const std::scoped_lock lock(mutex_);
  Folder& known = *folder->folder;
  if (!known.scan || known.scan->state() != Scan::State::kUnfinished ||
      Clock::now() > known.scan->began() + settings_.metadata_ttl) {
    if (++known.misses < kMissesBeforeListing) return;
    known.misses = 0;
    known.scan = std::make_shared<Scan>();
  }
  AdvanceLater(folder, known.scan);
}

void Catalog::AdvanceLater(const NodePtr& folder, std::shared_ptr<Scan> scan) {
  resources_.listings->Post([this, folder, scan = std::move(scan)] {
    try {
      for (int page = 0; page < kPagesAhead && !resources_.stopping; ++page) {
        scan->Advance(tree_, folder, /*hurry=*/false);
      }
    } catch (const std::exception& error) {
      Report(Severity::kDebug, Formatted("a listing ahead has failed: {}", error.what()));
    }
  });
}

std::vector<std::string> Catalog::List(const NodePtr& folder) {
  if (folder->folder->volume == nullptr) return tree_.Names(folder);
  const Clock::time_point now = Clock::now();
  const Clock::duration ahead_ttl = std::min(kWalkPause, settings_.metadata_ttl);
  Clock::time_point oldest = now - settings_.listing_ttl;
  std::shared_ptr<Scan> scan;
  {
    const std::scoped_lock lock(mutex_);
    Folder& known = *folder->folder;
    if (std::exchange(known.listed_ahead, false)) oldest = std::min(oldest, now - ahead_ttl);
    if (known.scan && known.scan->began() >= oldest) scan = known.scan;
    known.walked = now;
  }
  ListAheadOf(folder);
  for (int attempt = 1; tree_.ListedAt(folder) < oldest; ++attempt) {
    if (attempt > kAttempts) GiveUp(tree_.Locate(folder));
    if (!scan || scan->state() != Scan::State::kUnfinished) scan = std::make_shared<Scan>();
    while (scan->Advance(tree_, folder, /*hurry=*/true) == Scan::State::kUnfinished) {
    }
  }
  return tree_.Names(folder);
}

// Whoever lists a folder, and then two of its subfolders, is walking the tree.
void Catalog::ListAheadOf(const NodePtr& folder) {
  const auto [parent, name] = tree_.PlaceOf(folder);
  if (!parent || parent->folder->volume == nullptr || tree_.IsFull() ||
      settings_.metadata_ttl == Clock::duration()) {
    return;
  }
  // Some walks take a folder's entries last first.
  const std::vector<NodePtr> before = tree_.Neighbours(parent, name, -kFoldersAhead, true);
  const std::vector<NodePtr> after = tree_.Neighbours(parent, name, kFoldersAhead, true);
  const std::vector<NodePtr> below = tree_.Neighbours(folder, "", kFoldersAhead, true);

  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  const Clock::time_point since = parent->folder->walked;
  const auto was_walked = [&](const NodePtr& other) {
    return since != kNever && other->folder->walked > since;
  };
  if (std::ranges::none_of(before, was_walked) && std::ranges::none_of(after, was_walked)) return;
  // A program that stays long in each folder gains nothing from listings that would expire.
  const auto is_recent = [&](const NodePtr& other) {
    return now < other->folder->walked + kWalkPause / kFoldersAhead;
  };
  if (std::ranges::none_of(before, is_recent) && std::ranges::none_of(after, is_recent)) return;
  for (const auto* folders : {&below, &after, &before}) {
    for (const NodePtr& next : *folders) {
      Folder& known = *next->folder;
      if (was_walked(next) || (known.listed_ahead && now < known.scan->began() + kWalkPause)) {
        continue;
      }
      known.listed_ahead = true;
      known.scan = std::make_shared<Scan>();
      AdvanceLater(next, known.scan);
    }
  }
}

}  // namespace joist::mount
