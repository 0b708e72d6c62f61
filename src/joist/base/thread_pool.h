#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace joist {

// Runs tasks on a fixed number of threads, in the order given. Thread-safe.
// Destruction waits for every task that was posted.
class ThreadPool {
 public:
  using Task = std::move_only_function<void()>;

  explicit ThreadPool(int threads);
  ~ThreadPool();

  // `task` must not throw.
  void Post(Task task);

  // Whether a thread has nothing to do.
  bool HasIdleThread() const;

 private:
  void Work();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  int idle_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace joist
