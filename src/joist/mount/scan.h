#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "joist/mount/tree.h"

namespace joist::mount {

// One listing of one folder, which goes into the tree page by page. Any number of threads may take
// turns at it.
class Scan {
 public:
  enum class State : std::uint8_t { kUnfinished, kFinished, kAbandoned };

  // Takes in one more page. If that throws, the scan is abandoned.
  State Advance(Tree& tree, const NodePtr& folder);

  State state() const { return state_; }
  Clock::time_point began() const { return began_; }

 private:
  State AdvanceLocked(Tree& tree, const NodePtr& folder);

  const Clock::time_point began_ = Clock::now();
  std::atomic<State> state_ = State::kUnfinished;
  std::mutex mutex_;
  std::string token_;
  std::set<std::string, std::less<>> folders_;
  // Files for which a later page may yet bring a folder of the same name.
  std::vector<Sighting> undecided_;
};

// Whether a folder shows an object's name, or part of one, as an entry.
bool IsShown(const Source& folder, std::string_view name);

}  // namespace joist::mount
