// How the Tree takes in what the bucket says, and what it keeps of that.

#include <algorithm>
#include <utility>

#include "joist/mount/tree.h"

namespace joist::mount {
namespace {

using State = Node::State;

// With their share of the tables that hold them, but without the name.
constexpr std::int64_t kSlotBytes = 112;
constexpr std::int64_t kNodeBytes = 288;

constexpr Clock::duration kKeepAbsences = std::chrono::minutes(10);
constexpr Clock::duration kIdleAfter = std::chrono::seconds(10);

std::int64_t SlotBytes(std::string_view name) { return kSlotBytes + 2 * std::ssize(name); }

bool IsSameObject(const Version& a, const Version& b) {
  return a.generation == b.generation && a.size == b.size && !a.link == !b.link;
}

bool HoldsPending(const Node& node) {
  return node.pending ||
         (node.folder && std::ranges::any_of(node.folder->children, [](const auto& child) {
            return child.second.node && HoldsPending(*child.second.node);
          }));
}

}  // namespace

NodePtr Tree::MakeLocked(Version version, Volume* folder_of, bool is_folder) {
  std::unique_ptr<Folder> folder;
  if (is_folder) {
    folder = std::make_unique<Folder>(folder_of);
    version.mtime_nanos = NowNanos();
  }
  memory_.CountMetadata(kNodeBytes);
  return {new Node{
              .number = next_number_++, .folder = std::move(folder), .version = std::move(version)},
          [&memory = memory_](const Node* node) {
            delete node;
            memory.CountMetadata(-kNodeBytes);
          }};
}

Folder::Child& Tree::SlotLocked(Folder& folder, std::string_view name) {
  auto slot = folder.children.lower_bound(name);
  if (slot == folder.children.end() || slot->first != name) {
    slot = folder.children.emplace_hint(slot, name, Folder::Child{.checked = kNever});
    memory_.CountMetadata(SlotBytes(name));
  }
  return slot->second;
}

void Tree::DetachLocked(Folder::Child& child, State state) {
  const NodePtr node = std::exchange(child.node, nullptr);
  if (!node) return;
  node->state = state;
  node->parent = nullptr;
  if (!node->folder) return;
  for (auto& [name, below] : node->folder->children) {
    DetachLocked(below, state);
    memory_.CountMetadata(-SlotBytes(name));
  }
  node->folder->children.clear();
}

bool Tree::HasPendingFiles(const NodePtr& folder) const {
  const std::scoped_lock lock(mutex_);
  return HoldsPending(*folder);
}

bool Tree::IsPinnedLocked(const Node& node, Clock::time_point asked) const {
  if (node.changing > 0) return true;
  return (node.folder && (node.folder->frozen || asked < node.folder->kept)) || HoldsPending(node);
}

void Tree::ObserveLocked(const NodePtr& folder, const std::string& name, const Version* file,
                         bool is_folder, Clock::time_point asked) {
  Folder::Child& slot = SlotLocked(*folder->folder, name);
  if (slot.checked > asked) return;
  if (Node* node = slot.node.get()) {
    const bool same =
        node->folder ? is_folder : file != nullptr && IsSameObject(*file, node->version);
    if (!(same && node->folder) && IsPinnedLocked(*node, asked)) return;
    if (!same) DetachLocked(slot, State::kReplaced);
    if (same && !node->folder) node->version.mtime_nanos = file->mtime_nanos;
  }
  slot.checked = asked;
  if (slot.node || (file == nullptr && !is_folder)) return;
  slot.node = MakeLocked(is_folder ? Version() : *file, folder->folder->volume, is_folder);
  slot.node->parent = folder;
  slot.node->name = name;
}

bool Tree::Merge(const NodePtr& folder, std::span<const Sighting> sightings,
                 Clock::time_point asked) {
  const std::scoped_lock lock(mutex_);
  if (asked < folder->folder->forgotten || folder->state != State::kLinked) return false;
  folder->folder->used = Clock::now();
  for (const auto& [name, seen, is_folder] : sightings) {
    std::optional<Version> file = seen;
    // An earlier page of the same listing may have had the file.
    if (is_folder) {
      const Folder::Child& slot = SlotLocked(*folder->folder, name);
      if (slot.checked == asked && slot.node && !slot.node->folder) file = slot.node->version;
    }
    const Version* version = file ? &*file : nullptr;
    ObserveLocked(folder, name, is_folder ? nullptr : version, is_folder, asked);
    const bool hidden = is_folder && file;
    if (hidden || (sightings.size() == 1 && folder->folder->children.contains(name + "\n"))) {
      ObserveLocked(folder, name + "\n", hidden ? version : nullptr, /*is_folder=*/false, asked);
    }
  }
  return true;
}

bool Tree::EndListing(const NodePtr& folder, Clock::time_point asked) {
  const std::scoped_lock lock(mutex_);
  Folder& known = *folder->folder;
  if (asked < known.forgotten || folder->state != State::kLinked) return false;
  for (const auto& [name, child] : known.children) {
    if (child.checked < asked && (child.node || child.checked == kNever)) {
      ObserveLocked(folder, name, nullptr, /*is_folder=*/false, asked);
    }
  }
  known.listed = std::max(known.listed, asked);
  return true;
}

bool Tree::IsFull() const {
  return memory_.metadata() > std::min(settings_.metadata_bytes, memory_.limit() / 2);
}

void Tree::Trim(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  TrimLocked(*root_->folder, IsFull(), now);
}

void Tree::TrimLocked(Folder& folder, bool full, Clock::time_point now) {
  const bool evict = full && folder.volume != nullptr && now > folder.used + kIdleAfter;
  for (auto next = folder.children.begin(); next != folder.children.end();) {
    auto& [name, child] = *next;
    if (child.node && child.node->folder) TrimLocked(*child.node->folder, full, now);
    // When its slot alone holds a node, nobody has it open and the kernel has forgotten it.
    if (evict && child.node.use_count() <= 1) {
      DetachLocked(child, State::kReplaced);
      folder.listed = kNever;
      folder.forgotten = now;
    } else if (!child.node && now > child.checked + kKeepAbsences) {
      folder.forgotten = std::max(folder.forgotten, child.checked);
      if (child.checked == kNever) folder.listed = kNever;
    } else {
      ++next;
      continue;
    }
    memory_.CountMetadata(-SlotBytes(name));
    next = folder.children.erase(next);
  }
}

}  // namespace joist::mount
