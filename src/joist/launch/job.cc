#include "joist/launch/job.h"

#include <algorithm>
#include <cstdio>
#include <exception>
#include <utility>

#include "joist/base/log.h"
#include "joist/launch/interrupts.h"
#include "joist/launch/runners.h"

namespace joist {

struct Job::State {
  explicit State(const Pipeline& p) : pipeline(p), runner(MakeRunner(p)) {}

  void Heed(int interrupts) {
    if (interrupts == std::exchange(heeded, interrupts)) return;
    const bool streaming = std::ranges::any_of(pipeline.graph().steps, &Step::unbounded);
    if (!streaming || interrupts > 1) return runner->Cancel();
    Log("draining: finishing the open windows; interrupt again to stop at once");
    runner->Drain();
  }

  const Pipeline& pipeline;
  std::unique_ptr<Runner> runner;
  int heeded = 0;
};

Job::Job(const Pipeline& pipeline) : state_(std::make_unique<State>(pipeline)) {}

Job::~Job() = default;

Metrics Job::Run() {
  if (state_->pipeline.options().dry_run) {
    std::fputs(state_->runner->Describe().c_str(), stdout);
    return {};
  }
  const InterruptWatch interrupts;
  std::exception_ptr first_error;
  const auto attempt = [&](const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
    }
  };
  attempt([&] { state_->runner->Run([&] { state_->Heed(interrupts.count()); }); });
  for (const auto& finalizer : state_->pipeline.graph().finalizers) attempt(finalizer);
  if (first_error) std::rethrow_exception(first_error);
  return metrics();
}

void Job::Cancel() { state_->runner->Cancel(); }

void Job::Drain() { state_->runner->Drain(); }

Metrics Job::metrics() const { return state_->runner->metrics(); }

}  // namespace joist
