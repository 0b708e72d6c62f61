#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "joist/mount/tree.h"

namespace joist::mount {

// One listing of one folder, which goes into the tree page by page. Any number of threads may take
// turns at it.
//
// A page's token comes only with the page before it. So in a hurry, the rest of a large folder is
// cut into stretches of names, at places guessed from the names so far, and these are listed at
// once. A bad guess costs a request and loses nothing.
class Scan {
 public:
  enum class State : std::uint8_t { kUnfinished, kFinished, kAbandoned };

  // Takes in one more page, or one of each stretch. If that throws, the scan is abandoned.
  State Advance(Tree& tree, const NodePtr& folder, bool hurry);

  State state() const { return state_; }
  Clock::time_point began() const { return began_; }

 private:
  struct Stretch {
    std::string start;  // Whole names. Empty for no bound.
    std::string end;
    std::string token;
  };

  State AdvanceLocked(Tree& tree, const NodePtr& folder, bool hurry);
  void ContinueLocked(Stretch stretch, const storage::ListPage& page, std::size_t prefix_size,
                      std::size_t most_cuts);
  std::vector<Sighting> SightLocked(Tree& tree, const NodePtr& folder, const Source& place,
                                    const storage::ListPage& page);

  const Clock::time_point began_ = Clock::now();
  std::atomic<State> state_ = State::kUnfinished;
  std::mutex mutex_;
  std::deque<Stretch> stretches_ = {Stretch()};
  std::size_t pages_ = 0;
  std::set<std::string, std::less<>> folders_;
  // Files with the name of a known folder, which a later page may or may not confirm.
  std::vector<Sighting> undecided_;
};

// Whether a folder shows an object's name, or part of one, as an entry.
bool IsShown(const Source& folder, std::string_view name);

}  // namespace joist::mount
