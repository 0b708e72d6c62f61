// The Tree's questions and this mount's changes. tree_answers.cc takes in what the bucket says.

#include "joist/mount/tree.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "joist/mount/failure.h"

namespace joist::mount {
namespace {

using State = Node::State;

// A folder without an object of its own would vanish with its last file, under the hands of rm -r.
constexpr Clock::duration kKeepEmptied = std::chrono::seconds(60);

std::string_view ObjectName(std::string_view name) {
  return name.ends_with('\n') ? name.substr(0, name.size() - 1) : name;
}

void Relocate(Node& node, const std::string& name,
              const std::function<void(const std::string&, Version&)>& moved) {
  if (!node.folder) return moved(name, node.version);
  node.folder->forgotten = Clock::now();
  for (auto& [child_name, child] : node.folder->children) {
    if (!child.node) continue;
    Relocate(*child.node,
             name + std::string(ObjectName(child_name)) + (child.node->folder ? "/" : ""), moved);
  }
}

}  // namespace

Tree::Change::Change(Tree& tree, std::initializer_list<NodePtr> nodes) : tree_(tree) {
  std::unique_lock lock(tree.mutex_);
  tree.changed_.wait(lock, [&] {
    held_.clear();
    for (NodePtr node : nodes) {
      for (; node; node = node->parent) held_.push_back(node);
    }
    return std::ranges::none_of(
        held_, [](const NodePtr& node) { return node->folder && node->folder->frozen; });
  });
  for (const NodePtr& node : held_) ++node->changing;
}

Tree::Change::~Change() {
  const std::scoped_lock lock(tree_.mutex_);
  for (const NodePtr& node : held_) --node->changing;
  if (frozen_) frozen_->folder->frozen = false;
  tree_.changed_.notify_all();
}

void Tree::Change::Freeze(const NodePtr& folder) {
  std::unique_lock lock(tree_.mutex_);
  frozen_ = folder;
  folder->folder->frozen = true;
  tree_.changed_.wait(lock, [&] { return folder->changing == 0; });
}

Tree::Tree(const Settings& settings, Memory& memory, Volume* volume)
    : settings_(settings), memory_(memory), root_(MakeLocked({}, volume, /*is_folder=*/true)) {
  referred_[root_->number] = root_;
  root_->lookups = 1;
}

Tree::~Tree() {
  Folder::Child root = {.node = root_};
  DetachLocked(root, State::kUnlinked);
}

NodePtr Tree::Get(std::uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  const auto found = referred_.find(number);
  if (found == referred_.end()) throw Failure(ESTALE);
  return found->second;
}

Status Tree::Describe(const NodePtr& node, bool refer) {
  const std::scoped_lock lock(mutex_);
  if (refer && node->lookups++ == 0) referred_.emplace(node->number, node);
  Status status = {
      .number = node->number,
      .size = node->pending ? node->shown_size : node->version.size,
      .mtime_nanos = node->version.mtime_nanos,
      .state = node->state,
      .fresh_for = node->state == State::kLinked ? settings_.metadata_ttl : Clock::duration(),
      .pending = node->pending,
      .written = node->written};
  if (node->folder) status.kind = Status::Kind::kFolder;
  if (const auto& link = node->version.link) {
    status.kind = Status::Kind::kLink;
    if (!link->empty()) status.size = link->size();
  }
  if (node->parent && node->parent->folder->volume != nullptr && !node->pending) {
    const Clock::time_point checked =
        node->parent->folder->children.find(node->name)->second.checked;
    status.fresh_for = std::max(checked + settings_.metadata_ttl - Clock::now(), Clock::duration());
  }
  return status;
}

void Tree::Forget(std::uint64_t number, std::uint64_t count) {
  const std::scoped_lock lock(mutex_);
  const auto found = referred_.find(number);
  if (found == referred_.end()) return;
  found->second->lookups -= count;
  if (found->second->lookups == 0) referred_.erase(found);
}

Source Tree::LocateLocked(const Node& node) const {
  if (node.state != State::kLinked) throw Failure(node.state == State::kUnlinked ? ENOENT : ESTALE);
  Volume* volume = node.folder ? node.folder->volume : node.parent->folder->volume;
  if (volume == nullptr) throw Failure(EPERM);
  std::string name = node.folder ? "" : std::string(ObjectName(node.name));
  for (const Node* folder = node.folder ? &node : node.parent.get();
       folder->parent && folder->parent->folder->volume != nullptr; folder = folder->parent.get()) {
    name.insert(0, folder->name + "/");
  }
  return {volume, volume->prefix + name, node.version};
}

Source Tree::Locate(const NodePtr& node) const {
  const std::scoped_lock lock(mutex_);
  return LocateLocked(*node);
}

Source Tree::Locate(const NodePtr& folder, std::string_view name) const {
  const Source place = Locate(folder);
  return {place.volume, place.name + std::string(name)};
}

std::pair<NodePtr, std::string> Tree::PlaceOf(const NodePtr& node) const {
  const std::scoped_lock lock(mutex_);
  return {node->parent, node->name};
}

bool Tree::IsBeneath(const NodePtr& node, const NodePtr& folder) const {
  const std::scoped_lock lock(mutex_);
  const Node* above = node.get();
  while (above != nullptr && above != folder.get()) above = above->parent.get();
  return above != nullptr;
}

std::optional<NodePtr> Tree::FreshChild(const NodePtr& folder, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  Folder& known = *folder->folder;
  const Clock::time_point now = known.used = Clock::now();
  // A listing is no proof of absence: a file is often asked for because another machine has just
  // said that it is there.
  const auto found = known.children.find(name);
  if (found == known.children.end()) return std::nullopt;
  const auto& [node, checked] = found->second;
  const Clock::duration ttl = node ? settings_.metadata_ttl : settings_.negative_ttl;
  return now < checked + ttl || (node && node->pending) ? std::optional(node) : std::nullopt;
}

NodePtr Tree::Child(const NodePtr& folder, std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = folder->folder->children.find(name);
  return found == folder->folder->children.end() ? nullptr : found->second.node;
}

std::vector<std::string> Tree::Names(const NodePtr& folder) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, child] : folder->folder->children) {
    if (child.node) names.push_back(name);
  }
  return names;
}

Clock::time_point Tree::ListedAt(const NodePtr& folder) const {
  const std::scoped_lock lock(mutex_);
  folder->folder->used = Clock::now();
  return folder->folder->listed;
}

std::vector<NodePtr> Tree::Neighbours(const NodePtr& folder, std::string_view name, int count,
                                      bool folders) const {
  const std::scoped_lock lock(mutex_);
  std::vector<NodePtr> found;
  const auto collect = [&](auto next, const auto& end) {
    // The bound keeps a long run of the other kind from making this slow.
    for (int seen = 0; next != end && std::ssize(found) < std::abs(count) && seen < 1000;
         ++next, ++seen) {
      const NodePtr& node = next->second.node;
      if (node && (node->folder != nullptr) == folders && !node->pending && !node->version.link) {
        found.push_back(node);
      }
    }
  };
  const auto& children = folder->folder->children;
  if (count > 0) {
    collect(children.upper_bound(name), children.end());
  } else {
    collect(std::reverse_iterator(children.lower_bound(name)), children.rend());
  }
  return found;
}

void Tree::LinkLocked(const NodePtr& folder, const std::string& name, const NodePtr& node) {
  if (folder->state != State::kLinked) throw Failure(ESTALE);
  Folder::Child& slot = SlotLocked(*folder->folder, name);
  DetachLocked(slot, State::kUnlinked);
  slot = {node, Clock::now()};
  node->parent = folder;
  node->name = name;
  TouchLocked(folder, {});
}

void Tree::TouchLocked(const NodePtr& folder, Clock::duration keep) {
  folder->version.mtime_nanos = NowNanos();
  const Clock::time_point until = (folder->folder->used = Clock::now()) + keep;
  for (Node* above = folder.get(); above != nullptr; above = above->parent.get()) {
    above->folder->kept = std::max(above->folder->kept, until);
  }
}

NodePtr Tree::AddFile(const NodePtr& folder, const std::string& name, Version version) {
  const std::scoped_lock lock(mutex_);
  NodePtr node = MakeLocked(std::move(version), nullptr, /*is_folder=*/false);
  node->pending = node->version.generation == 0;
  LinkLocked(folder, name, node);
  return node;
}

NodePtr Tree::AddFolder(const NodePtr& folder, const std::string& name, Volume* volume,
                        bool empty) {
  const std::scoped_lock lock(mutex_);
  NodePtr node = MakeLocked({}, volume, /*is_folder=*/true);
  if (empty) node->folder->listed = Clock::now();
  LinkLocked(folder, name, node);
  return node;
}

void Tree::Remove(const NodePtr& node) {
  const std::scoped_lock lock(mutex_);
  const NodePtr folder = node->parent;
  if (!folder) return;
  Folder::Child& slot = SlotLocked(*folder->folder, node->name);
  DetachLocked(slot, State::kUnlinked);
  slot.checked = Clock::now();
  TouchLocked(folder, kKeepEmptied);
}

void Tree::Move(const NodePtr& node, const NodePtr& folder, const std::string& name,
                const std::function<void(const std::string&, Version&)>& moved) {
  const std::scoped_lock lock(mutex_);
  Relocate(*node, LocateLocked(*node).name, moved);
  const NodePtr old_folder = node->parent;
  const std::string old_name = node->name;
  LinkLocked(folder, name, node);
  SlotLocked(*old_folder->folder, old_name) = {nullptr, Clock::now()};
  TouchLocked(old_folder, kKeepEmptied);
}

void Tree::SetPending(const NodePtr& node, std::uint64_t size, std::int64_t mtime_nanos) {
  const std::scoped_lock lock(mutex_);
  node->pending = !node->folder;
  node->shown_size = size;
  node->version.mtime_nanos = mtime_nanos;
}

void Tree::SetStored(const NodePtr& node, Version version) {
  const std::scoped_lock lock(mutex_);
  node->version = std::move(version);
  node->pending = false;
  if (!node->parent) return;
  const Clock::time_point now = Clock::now();
  SlotLocked(*node->parent->folder, node->name).checked = now;
  for (Node* above = node->parent.get(); above != nullptr; above = above->parent.get()) {
    above->folder->kept = std::max(above->folder->kept, now);
  }
}

void Tree::SetWritten(const NodePtr& node) {
  const std::scoped_lock lock(mutex_);
  node->written = true;
}

void Tree::Expire(const NodePtr& folder, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  SlotLocked(*folder->folder, name).checked = kNever;
}

NodePtr Tree::Retire(const NodePtr& node, State state) {
  const std::scoped_lock lock(mutex_);
  if (node->state == State::kReplaced) node->state = state;
  const NodePtr folder = node->parent;
  if (!folder) return nullptr;
  Folder::Child& slot = SlotLocked(*folder->folder, node->name);
  DetachLocked(slot, state);
  slot.checked = kNever;
  if (node->version.generation == 0) return nullptr;
  slot.node = MakeLocked(node->version, nullptr, /*is_folder=*/false);
  slot.node->parent = folder;
  slot.node->name = node->name;
  return slot.node;
}

}  // namespace joist::mount
