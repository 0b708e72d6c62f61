#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "joist/mount/draft.h"
#include "joist/mount/reader.h"
#include "joist/mount/tree.h"

namespace joist::mount {

// The contents of a file, shared by all who have it open. Thread-safe.
//
// Once a change has failed, nothing more is stored and every call fails in the same way, so a
// program that overlooks an error cannot publish a file with a hole in it.
class OpenFile {
 public:
  // `reader` is one that has been started early, or null.
  OpenFile(Resources& resources, Tree& tree, NodePtr node, std::shared_ptr<Reader> reader);
  ~OpenFile();

  const NodePtr& node() const { return node_; }
  // Null for a file that has no stored contents. Does not wait for a change.
  std::shared_ptr<Reader> reader() const { return reader_.load(); }

  // `reply` gets fewer bytes only at the end of the file.
  void Read(std::uint64_t offset, std::size_t size,
            const std::function<void(const std::vector<Slice>&)>& reply);

  // Comes before any change. Fails with ESTALE when the object is no longer the one that we know.
  void PrepareToWrite(bool keeps_contents);
  // `process` makes the change, or is zero.
  void Write(std::uint64_t offset, std::string_view bytes, pid_t process);
  void Resize(std::uint64_t size, pid_t process, bool only_grow = false);
  void SetMtime(std::int64_t nanos);

  // Returns once the changes are in the bucket.
  void Store();
  // Gives up the changes, if there are any.
  void Discard(const std::string& why);
  // Gives them up at the next Store(), unless something has been written by then.
  void DistrustIfUnwritten();
  // Stores what is left, unless a change has failed, and frees what only a writer needs.
  // Does neither if somebody `has_reopened` it, since the changes may then be theirs.
  void EndWriting(const std::function<bool()>& has_reopened);

  // Who has changed it since it was stored. Nullopt when it is as stored. Throws after a failure.
  std::optional<std::set<pid_t>> Changers() const;

  // The caller of these holds a Tree::Change.
  void Unlink();
  // `replaced` has the new name, unless its generation is zero.
  void Rename(const NodePtr& folder, const std::string& name, const Version& replaced);
  // Calls `replace` with what is stored, and stores nothing else meanwhile.
  void WhileStill(const std::function<void(const Version&)>& replace);
  // After a folder above it was renamed.
  void Follow();

 private:
  void Change(pid_t process, const std::function<void(Draft&)>& change);
  void StoreLocked();
  void FailLocked(int code);
  bool IsUnlinked() const;
  void CheckLocked() const;
  void FollowLocked();

  Resources& resources_;
  Tree& tree_;
  const NodePtr node_;
  Volume* volume_ = nullptr;
  std::atomic<std::shared_ptr<Reader>> reader_;
  mutable std::shared_mutex mutex_;
  std::unique_ptr<Draft> draft_;
  storage::WriteOptions kept_;  // What the next generation takes over from this one.
  std::set<pid_t> changers_;
  std::int64_t mtime_nanos_ = 0;
  int failure_ = 0;
  bool changed_ = false;
  bool written_ = false;
  bool distrusted_ = false;
};

}  // namespace joist::mount
