#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "joist/embedded/worker.h"

namespace joist::embedded {

// Runs one stage's work in bundles, and retries those that fail.
//
// A bundle goes on taking work until none is left or some seconds have passed, since a large one
// combines more and writes fewer files. `threads` bundles are busy at once; those that only wait do
// not count.
class BundlePool {
 public:
  BundlePool(StageSetup setup, Resources& resources)
      : setup_(std::move(setup)), resources_(resources) {}
  // Tears down what Teardown() has not, ignoring errors: the job has failed already.
  ~BundlePool();

  const StageSetup& setup() const { return setup_; }

  // Returns when all work is committed, calling `tick` now and then. When some cannot be done,
  // cancels the job and throws.
  std::vector<exec::Residual> Run(Works works, const std::function<void()>& tick);
  void Teardown();

 private:
  struct Bundle {
    std::unique_ptr<Worker> worker;
    Works works;
    bool feeding = false;
    bool waiting = false;
  };

  void Serve();
  void RunBundle(Bundle& bundle);
  bool Extend(Bundle& bundle);

  // These need the mutex.
  bool IsOver() const { return open_ == 0 && (queue_.empty() || failure_); }
  bool CanOpen() const;
  void OfferWork();
  void TakeWork(Bundle& bundle);
  void Fail(Bundle& bundle, const std::exception_ptr& error);

  const StageSetup setup_;
  Resources& resources_;

  std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable over_;
  std::deque<std::unique_ptr<Work>> queue_;
  std::vector<std::unique_ptr<Worker>> idle_workers_;
  std::vector<std::thread> threads_;
  std::size_t open_ = 0;
  int busy_ = 0;
  std::exception_ptr failure_;
  std::vector<exec::Residual> residuals_;
};

}  // namespace joist::embedded
