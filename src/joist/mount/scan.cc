#include "joist/mount/scan.h"

#include <utility>

#include "joist/storage/upload.h"

namespace joist::mount {

bool IsShown(const Source& folder, std::string_view name) {
  if (name.empty() || name == "." || name == ".." || name.contains('\0') || name.contains('/')) {
    return false;
  }
  const std::string_view peers_parts = storage::kTemporaryPrefix;
  return folder.name != folder.volume->prefix ||
         (name != kPartsFolder && name != peers_parts.substr(0, peers_parts.size() - 1));
}

Scan::State Scan::Advance(Tree& tree, const NodePtr& folder) {
  const std::scoped_lock lock(mutex_);
  if (state_ != State::kUnfinished) return state_;
  try {
    state_ = AdvanceLocked(tree, folder);
  } catch (...) {
    state_ = State::kAbandoned;
    throw;
  }
  if (state_ != State::kUnfinished) folders_.clear();
  return state_;
}

Scan::State Scan::AdvanceLocked(Tree& tree, const NodePtr& folder) {
  const Source place = tree.Locate(folder);
  const storage::ListPage page =
      place.bucket().List({.prefix = place.name, .by_folder = true}, token_);
  token_ = page.next;

  std::vector<Sighting> sightings;
  for (const std::string& prefix : page.folders) {
    std::string name = prefix.substr(place.name.size(), prefix.size() - place.name.size() - 1);
    if (!IsShown(place, name) || !folders_.insert(name).second) continue;
    sightings.push_back({.name = std::move(name), .folder = true});
  }
  std::vector<Sighting> files = std::exchange(undecided_, {});
  for (const storage::Object& object : page.objects) {
    std::string name = object.name.substr(place.name.size());
    if (IsShown(place, name)) files.push_back({std::move(name), VersionOf(object)});
  }
  const std::string reached = files.empty() ? "" : files.back().name;
  for (Sighting& file : files) {
    file.folder = folders_.contains(file.name);
    const bool undecided = !file.folder && !token_.empty() && reached.starts_with(file.name) &&
                           reached < file.name + "/";
    (undecided ? undecided_ : sightings).push_back(std::move(file));
  }

  if (!tree.Merge(folder, sightings, began_)) return State::kAbandoned;
  if (!token_.empty()) return State::kUnfinished;
  return tree.EndListing(folder, began_) ? State::kFinished : State::kAbandoned;
}

}  // namespace joist::mount
