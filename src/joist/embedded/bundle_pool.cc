#include "joist/embedded/bundle_pool.h"

#include <chrono>
#include <system_error>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/out_of_space.h"

namespace joist::embedded {
namespace {

using namespace std::chrono_literals;

constexpr auto kTickPeriod = 10ms;
constexpr auto kLongestBundle = 10s;  // Bounds the work that one failure undoes.

bool IsRetryable(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const UsageError&) {
    return false;
  } catch (const Cancelled&) {
    return false;
  } catch (const Error& failure) {
    return !IsOutOfSpace(failure);
  } catch (...) {
    return true;
  }
}

}  // namespace

BundlePool::~BundlePool() {
  while (!idle_workers_.empty()) {
    try {
      Teardown();
    } catch (...) {  // Ignored: the first error is the one to report.
    }
  }
}

std::vector<exec::Residual> BundlePool::Run(Works works, const std::function<void()>& tick) {
  std::unique_lock lock(mutex_);
  for (auto& work : works) queue_.push_back(std::move(work));
  OfferWork();
  while (!over_.wait_for(lock, kTickPeriod, [this] { return IsOver(); })) tick();
  lock.unlock();

  work_offered_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  if (failure_) std::rethrow_exception(failure_);
  return std::exchange(residuals_, {});
}

void BundlePool::Teardown() {
  while (!idle_workers_.empty()) {
    const std::unique_ptr<Worker> worker = std::move(idle_workers_.back());
    idle_workers_.pop_back();
    worker->Teardown();
  }
}

void BundlePool::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_offered_.wait(lock, [this] { return IsOver() || CanOpen(); });
    if (IsOver()) return over_.notify_one();

    Bundle bundle;
    TakeWork(bundle);
    if (!idle_workers_.empty()) {
      bundle.worker = std::move(idle_workers_.back());
      idle_workers_.pop_back();
    }
    ++open_;
    ++busy_;
    OfferWork();
    lock.unlock();

    std::exception_ptr error;
    try {
      RunBundle(bundle);
    } catch (...) {
      error = std::current_exception();
    }
    if (error) {
      bundle.worker.reset();
      for (const auto& work : bundle.works) work->Abort();
    }

    lock.lock();
    --open_;
    if (!bundle.waiting) --busy_;
    if (error) {
      Fail(bundle, error);
    } else {
      idle_workers_.push_back(std::move(bundle.worker));
    }
  }
}

void BundlePool::RunBundle(Bundle& bundle) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestBundle;
  if (!bundle.worker) bundle.worker = std::make_unique<Worker>(setup_, resources_);
  bundle.worker->Start([&] {
    const std::scoped_lock lock(mutex_);
    bundle.waiting = true;
    --busy_;
    OfferWork();
  });
  bundle.feeding = true;
  do {
    if (resources_.cancelled) throw Cancelled();
    bundle.worker->Feed(*bundle.works.back());
  } while (std::chrono::steady_clock::now() < deadline && Extend(bundle));
  bundle.feeding = false;

  if (resources_.cancelled) throw Cancelled();
  std::vector<exec::Residual> residuals = bundle.worker->Commit();
  for (const auto& work : std::exchange(bundle.works, {})) work->Commit();
  bundle.worker->Finalize();
  const std::scoped_lock lock(mutex_);
  for (exec::Residual& residual : residuals) residuals_.push_back(std::move(residual));
}

bool BundlePool::Extend(Bundle& bundle) {
  const std::scoped_lock lock(mutex_);
  if (bundle.waiting || bundle.works.back()->alone || queue_.empty() || queue_.front()->alone) {
    return false;
  }
  TakeWork(bundle);
  return true;
}

bool BundlePool::CanOpen() const {
  return !failure_ && !queue_.empty() && busy_ < resources_.options.threads;
}

void BundlePool::OfferWork() {
  if (!CanOpen()) return;
  if (threads_.size() > open_) return work_offered_.notify_one();
  if (threads_.size() >= resources_.max_open_bundles()) return;
  try {
    threads_.emplace_back([this] { Serve(); });
  } catch (const std::system_error&) {
    if (threads_.empty()) throw;  // Otherwise the threads that exist do the work.
  }
}

void BundlePool::TakeWork(Bundle& bundle) {
  bundle.works.push_back(std::move(queue_.front()));
  queue_.pop_front();
}

// Each piece is retried by itself, so that a bad one cannot undo the others again. The piece that
// was being fed goes first, so a job that must fail does so soon.
void BundlePool::Fail(Bundle& bundle, const std::exception_ptr& error) {
  bool again = IsRetryable(error) && !resources_.cancelled;
  for (auto& work : bundle.works) {
    const bool suspect = !bundle.feeding || &work == &bundle.works.back();
    if (suspect && ++work->failures >= resources_.options.max_attempts) again = false;
    work->alone = true;
    queue_.push_front(std::move(work));
  }
  if (again) {
    resources_.metrics.Count(setup_.stage->steps.front()->name, "retried_bundles", 1);
    return;
  }
  if (!failure_) failure_ = error;
  resources_.cancelled = true;
}

}  // namespace joist::embedded
