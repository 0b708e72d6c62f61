#include "joist/mount/scan.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "joist/storage/parallel.h"

namespace joist::mount {
namespace {

constexpr std::size_t kMostStretches = 24;

// Names after `last` where a page or more may start, judged by a page's `names`. If those run from
// "a0000" to "a0999", these are "a1" to "a9". All keep the first `fixed` bytes.
std::vector<std::string> GuessCuts(const std::vector<std::string_view>& names, std::size_t fixed,
                                   const std::string& end) {
  const std::string_view last = names.back();
  const std::size_t shared = std::ranges::mismatch(names.front(), last).in2 - last.begin();
  std::set<char> alphabet;
  for (const std::string_view name : names) {
    for (const char c : name.substr(std::min(shared, name.size()), 2)) {
      if (absl::ascii_isalnum(c)) alphabet.insert(c);
    }
  }
  std::vector<std::string> cuts;
  for (std::size_t at = std::max(shared, fixed + 1); cuts.empty() && at-- > fixed;) {
    if (at >= last.size() || !alphabet.contains(last[at])) continue;
    for (auto c = alphabet.upper_bound(last[at]); c != alphabet.end(); ++c) {
      std::string cut = std::string(last.substr(0, at)) + *c;
      if (end.empty() || cut < end) cuts.push_back(std::move(cut));
    }
  }
  return cuts;
}

}  // namespace

bool IsShown(const Source& folder, std::string_view name) {
  if (name.empty() || name == "." || name == ".." || name.contains('\0') || name.contains('/')) {
    return false;
  }
  return folder.name != folder.volume->prefix || (name != kPartsFolder && name != ".gcsfuse_tmp");
}

Scan::State Scan::Advance(Tree& tree, const NodePtr& folder, bool hurry) {
  const std::scoped_lock lock(mutex_);
  if (state_ != State::kUnfinished) return state_;
  try {
    state_ = AdvanceLocked(tree, folder, hurry);
  } catch (...) {
    state_ = State::kAbandoned;
    throw;
  }
  if (state_ != State::kUnfinished) folders_.clear();
  return state_;
}

Scan::State Scan::AdvanceLocked(Tree& tree, const NodePtr& folder, bool hurry) {
  const Source place = tree.Locate(folder);
  std::vector<storage::ListPage> pages(hurry ? stretches_.size() : 1);
  storage::InParallel(pages.size(), kMostStretches, [&](std::size_t index) {
    const auto& [start, end, token] = stretches_[index];
    pages[index] = place.bucket().List(
        {.prefix = place.name, .by_folder = true, .start_offset = start, .end_offset = end}, token);
  });
  for (const storage::ListPage& page : pages) {
    Stretch stretch = std::move(stretches_.front());
    stretches_.pop_front();
    // Most folders with a second page have no third.
    const bool may_cut = ++pages_ > 1 && hurry && stretches_.size() < kMostStretches;
    ContinueLocked(std::move(stretch), page, place.name.size(),
                   may_cut ? kMostStretches - stretches_.size() - 1 : 0);
    if (!tree.Merge(folder, SightLocked(tree, folder, place, page), began_)) {
      return State::kAbandoned;
    }
  }
  if (!stretches_.empty()) return State::kUnfinished;
  for (Sighting& file : undecided_) file.folder = folders_.contains(file.name);
  const bool taken = tree.Merge(folder, undecided_, began_) && tree.EndListing(folder, began_);
  return taken ? State::kFinished : State::kAbandoned;
}

// Queues what is left of a stretch after one of its pages.
void Scan::ContinueLocked(Stretch stretch, const storage::ListPage& page, std::size_t prefix_size,
                          std::size_t most_cuts) {
  if (page.next.empty()) return;
  std::vector<std::string_view> names(page.folders.begin(), page.folders.end());
  // An emulator may send all folders with each page, so with objects, only those tell where it is.
  if (!page.objects.empty()) names.clear();
  for (const storage::Object& object : page.objects) names.emplace_back(object.name);
  std::vector<std::string> cuts;
  if (most_cuts > 0 && names.size() > 1) cuts = GuessCuts(names, prefix_size, stretch.end);
  cuts.resize(std::min(cuts.size(), most_cuts));

  stretch.token = cuts.empty() ? page.next : "";
  if (!cuts.empty()) stretch.start = names.back();
  for (const std::string& cut : cuts) {
    stretches_.push_back({.start = std::exchange(stretch.start, cut), .end = cut});
  }
  stretches_.push_back(std::move(stretch));
}

std::vector<Sighting> Scan::SightLocked(Tree& tree, const NodePtr& folder, const Source& place,
                                        const storage::ListPage& page) {
  std::vector<Sighting> sightings;
  for (const std::string& prefix : page.folders) {
    std::string name = prefix.substr(place.name.size(), prefix.size() - place.name.size() - 1);
    if (!IsShown(place, name) || !folders_.insert(name).second) continue;
    sightings.push_back({.name = std::move(name), .folder = true});
  }
  for (const storage::Object& object : page.objects) {
    std::string name = object.name.substr(place.name.size());
    if (!IsShown(place, name)) continue;
    const NodePtr known = tree.Child(folder, name);
    const bool undecided = folders_.contains(name) || (known && known->folder);
    (undecided ? undecided_ : sightings).push_back({std::move(name), VersionOf(object)});
  }
  return sightings;
}

}  // namespace joist::mount
