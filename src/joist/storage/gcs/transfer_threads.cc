#include "joist/storage/gcs/transfer_threads.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace joist::storage::gcs {
namespace {

constexpr int kMaxThreads = 128;

class Threads {
 public:
  void Post(std::move_only_function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (idle_ < std::ssize(tasks_) && started_ < kMaxThreads) {
      std::thread(&Threads::Work, this).detach();
      ++started_;
      ++idle_;
    }
    posted_.notify_one();
  }

  // A transfer must not run on while libraries shut down, but one that is stuck cannot be awaited.
  void Settle() {
    std::unique_lock lock(mutex_);
    tasks_.clear();
    finished_.wait_for(lock, std::chrono::seconds(2), [this] { return idle_ == started_; });
  }

 private:
  [[noreturn]] void Work() {
    pthread_setname_np(pthread_self(), "joist-bucket");
    for (std::unique_lock lock(mutex_);; ++idle_) {
      posted_.wait(lock, [this] { return !tasks_.empty(); });
      auto task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  std::deque<std::move_only_function<void()>> tasks_;
  int started_ = 0;
  int idle_ = 0;
};

}  // namespace

void InBackground(std::move_only_function<void()> task) {
  static Threads& threads = *new Threads;
  [[maybe_unused]] static const int registered = std::atexit([] { threads.Settle(); });
  threads.Post(std::move(task));
}

}  // namespace joist::storage::gcs
