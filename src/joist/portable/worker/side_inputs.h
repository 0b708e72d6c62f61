#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "joist/portable/wire/runner_state.h"
#include "joist/portable/worker/stage_plan.h"

namespace joist::portable {

// Reads one window of a side input from the runner, and builds what the step is given.
std::shared_ptr<const void> FetchSideInput(const StagePlan& plan, const StagePlan::Side& side,
                                           Window window, RunnerState& runner,
                                           exec::BlockStore& blocks);

// The windows of one side input that were read last. Thread-safe.
class SideCache {
 public:
  // Others wait for `fetch`, as they most likely want the same window.
  std::shared_ptr<const void> Get(Window window,
                                  const std::function<std::shared_ptr<const void>()>& fetch);
  void Clear();

 private:
  std::mutex mutex_;
  std::deque<KV<Window, std::shared_ptr<const void>>> windows_;
};

}  // namespace joist::portable
