#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "joist/mount/objects.h"
#include "joist/mount/settings.h"

namespace joist::mount {

struct Node;
class Scan;
using NodePtr = std::shared_ptr<Node>;

// A time at which nothing was known: whatever has it has expired.
inline constexpr Clock::time_point kNever = Clock::time_point() - 2 * kForever;

struct Folder {
  struct Child {
    NodePtr node;               // Null for a name that is known to be absent.
    Clock::time_point checked;  // When the request began that told so, or our own change ended.
  };

  Volume* volume = nullptr;  // Null for the folder of buckets. Never changes.
  std::map<std::string, Child, std::less<>> children;
  Clock::time_point listed = kNever;     // When the last whole listing began.
  Clock::time_point forgotten = kNever;  // Answers asked for before this cannot be judged.
  Clock::time_point kept = kNever;       // It exists until then, whatever the bucket says.
  Clock::time_point used = kNever;
  bool frozen = false;  // While it is renamed.

  // Guarded by the Catalog.
  std::shared_ptr<Scan> scan;
  int misses = 0;
  Clock::time_point walked = kNever;  // When a program last listed it.
  bool listed_ahead = false;
};

// An inode. Only the Tree touches its fields, but for the constant ones.
//
// A file's node stands for one generation and for those that this mount makes of it. Anybody
// else's is a new node, so the kernel never holds pages of both under one inode.
struct Node {
  enum class State : std::uint8_t {
    kLinked,
    kUnlinked,  // By this mount.
    kReplaced,  // Its name leads elsewhere now.
    kStale,     // Replaced, and of no more use to those who have it open.
  };

  const std::uint64_t number;
  const std::unique_ptr<Folder> folder;  // Null for a file or link.
  NodePtr parent;                        // Null once it is not linked.
  std::string name;
  Version version;
  std::uint64_t shown_size = 0;  // What a pending file has grown to.
  std::uint64_t lookups = 0;     // The kernel's references.
  int changing = 0;              // Changes under way at or beneath it.
  State state = State::kLinked;
  bool pending = false;  // Has changes that are not stored.
  bool written = false;  // Has been opened for writing.
};

}  // namespace joist::mount
