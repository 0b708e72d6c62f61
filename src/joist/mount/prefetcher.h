#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

#include "joist/mount/reader.h"
#include "joist/mount/tree.h"

namespace joist::mount {

// Notices programs that read a folder's files in the order of their names, and starts on the next
// ones: as much of each as was read of the last, and only those with extensions that were read.
// Thread-safe.
class Prefetcher {
 public:
  Prefetcher(Resources& resources, Tree& tree) : resources_(resources), tree_(tree) {}

  // A program needs the contents of this file, which it has just opened.
  void NoteReading(const NodePtr& node);
  // It has closed the file.
  void NoteRead(const NodePtr& node, const Reader& reader);

  // The reader that was started on a file. Null when there is none.
  std::shared_ptr<Reader> Claim(const NodePtr& node);
  // Gives up those that were started before `time`.
  void DropIdle(Clock::time_point time);

 private:
  struct Run {
    std::uint64_t last = 0;  // The number of the file that it has reached.
    int length = 0;
    bool at_end = false;  // Of its folder.
    std::uint64_t appetite = 0;
    std::set<std::string> extensions;
  };
  struct Started {
    std::shared_ptr<Reader> reader;  // Null once claimed.
    Clock::time_point time;
  };

  Run& FollowLocked(const NodePtr& folder, const std::string& name);

  Resources& resources_;
  Tree& tree_;
  std::mutex mutex_;
  std::list<Run> runs_;  // The latest first.
  std::unordered_map<std::uint64_t, Started> started_;
  int unclaimed_ = 0;
};

}  // namespace joist::mount
