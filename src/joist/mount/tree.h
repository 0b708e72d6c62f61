#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "joist/mount/memory.h"
#include "joist/mount/node.h"

namespace joist::mount {

// What the bucket has under one name. With both, the file shows as the name and a newline.
struct Sighting {
  std::string name;
  std::optional<Version> file;
  bool folder = false;
};

// What stat() shows.
struct Status {
  enum class Kind : std::uint8_t { kFile, kLink, kFolder };

  std::uint64_t number = 0;
  Kind kind = Kind::kFile;
  std::uint64_t size = 0;
  std::int64_t mtime_nanos = 0;
  Node::State state = Node::State::kLinked;
  Clock::duration fresh_for{};
  bool pending = false;
  bool written = false;
};

// What the mount knows of names, from the bucket's answers and from its own changes. An answer
// never overrides a change that ended after it was asked for. Makes no requests. Thread-safe.
class Tree {
 public:
  // Held through a change of the bucket. Answers leave these nodes alone meanwhile, and no folder
  // above them is renamed.
  class Change {
   public:
    Change(Tree& tree, std::initializer_list<NodePtr> nodes);
    Change(const Change&) = delete;
    ~Change();

    // Waits for the changes beneath a folder to end, and holds back new ones. `folder` is not one
    // of this change's own nodes.
    void Freeze(const NodePtr& folder);

   private:
    Tree& tree_;
    std::vector<NodePtr> held_;
    NodePtr frozen_;
  };

  // Without a volume, the root is a folder of buckets.
  Tree(const Settings& settings, Memory& memory, Volume* volume);
  ~Tree();

  // The kernel's references. Describe() with `refer` adds one.
  NodePtr Get(std::uint64_t number) const;
  Status Describe(const NodePtr& node, bool refer = false);
  void Forget(std::uint64_t number, std::uint64_t count);

  // A folder's name ends in "/" unless it is a bucket's top. Both throw for a node that is not
  // linked.
  Source Locate(const NodePtr& node) const;
  Source Locate(const NodePtr& folder, std::string_view name) const;
  // The folder and name. Null for the root and for a node that is not linked.
  std::pair<NodePtr, std::string> PlaceOf(const NodePtr& node) const;
  bool IsBeneath(const NodePtr& node, const NodePtr& folder) const;

  // Null for a name that is absent. Nullopt when the bucket has to be asked.
  std::optional<NodePtr> FreshChild(const NodePtr& folder, std::string_view name);
  NodePtr Child(const NodePtr& folder, std::string_view name) const;  // However old.
  std::vector<std::string> Names(const NodePtr& folder) const;
  Clock::time_point ListedAt(const NodePtr& folder) const;
  bool HasPendingFiles(const NodePtr& folder) const;
  // Up to `count` known files, or folders, that follow `name`. When negative, that precede it.
  std::vector<NodePtr> Neighbours(const NodePtr& folder, std::string_view name, int count,
                                  bool folders) const;

  // Answers. These return false for one that is too old to use, which has to be asked for again.
  bool Merge(const NodePtr& folder, std::span<const Sighting> sightings, Clock::time_point asked);
  // After the last page: what has not been seen since `asked` is gone.
  bool EndListing(const NodePtr& folder, Clock::time_point asked);

  // This mount's changes. Whatever had the name is unlinked.
  NodePtr AddFile(const NodePtr& folder, const std::string& name, Version version);
  NodePtr AddFolder(const NodePtr& folder, const std::string& name, Volume* volume, bool empty);
  void Remove(const NodePtr& node);
  // `moved` is given each file at or beneath the node, by its old object name, to update.
  void Move(const NodePtr& node, const NodePtr& folder, const std::string& name,
            const std::function<void(const std::string&, Version&)>& moved);
  void SetPending(const NodePtr& node, std::uint64_t size, std::int64_t mtime_nanos);
  void SetStored(const NodePtr& node, Version version);
  void SetWritten(const NodePtr& node);
  // Has the next lookup of a name ask the bucket.
  void Expire(const NodePtr& folder, std::string_view name);
  // Gives the name to a new node, which has to be looked up, and returns that. Null without one.
  NodePtr Retire(const NodePtr& node, Node::State state);

  // Whether metadata has used up its share of the memory.
  bool IsFull() const;
  // Forgets old absences, and when full, all that is idle and that the kernel has forgotten.
  void Trim(Clock::time_point now);

 private:
  NodePtr MakeLocked(Version version, Volume* folder_of, bool is_folder);
  Folder::Child& SlotLocked(Folder& folder, std::string_view name);
  void LinkLocked(const NodePtr& folder, const std::string& name, const NodePtr& node);
  void DetachLocked(Folder::Child& child, Node::State state);
  void TouchLocked(const NodePtr& folder, Clock::duration keep);
  void ObserveLocked(const NodePtr& folder, const std::string& name, const Version* file,
                     bool is_folder, Clock::time_point asked);
  bool IsPinnedLocked(const Node& node, Clock::time_point asked) const;
  Source LocateLocked(const Node& node) const;
  void TrimLocked(Folder& folder, bool full, Clock::time_point now);

  const Settings& settings_;
  Memory& memory_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t next_number_ = 1;
  std::unordered_map<std::uint64_t, NodePtr> referred_;
  NodePtr root_;
};

}  // namespace joist::mount
