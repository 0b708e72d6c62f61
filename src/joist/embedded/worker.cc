#include "joist/embedded/worker.h"

#include <algorithm>
#include <utility>

#include "joist/base/error.h"

namespace joist::embedded {

Worker::Worker(const StageSetup& setup, Resources& resources)
    : setup_(setup), resources_(resources) {
  std::vector<exec::Outlet> outlets;
  for (Inbox* inbox : setup.outputs) {
    writers_.push_back(std::make_unique<InboxWriter>(
        *inbox, resources.blocks, resources.buffer_bytes() / setup.outputs.size()));
    outlets.push_back({&inbox->collection(), writers_.back().get()});
  }
  exec::Host& host = *this;
  instance_ = std::make_unique<exec::StageInstance>(setup.stage->steps, outlets, host);
  resources_.metrics.Watch(metrics_);
}

Worker::~Worker() { resources_.metrics.Forget(metrics_); }

void Worker::Start(std::function<void()> on_waiting) {
  on_waiting_ = std::move(on_waiting);
  instance_->StartBundle();
}

void Worker::Feed(Work& work) {
  state_ = work.state();
  work.Feed(*instance_);
  state_ = nullptr;
}

std::vector<exec::Residual> Worker::Commit() {
  instance_->FinishBundle();
  on_waiting_ = nullptr;
  for (const auto& writer : writers_) writer->Finish();
  for (const auto& writer : writers_) writer->Commit();
  resources_.metrics.Commit(metrics_);
  return std::exchange(residuals_, {});
}

void Worker::Finalize() { exec::Finalize(std::exchange(actions_, {})); }

void Worker::Teardown() {
  instance_->Teardown();
  resources_.metrics.Commit(metrics_);
}

void Worker::NoteWaiting() {
  if (on_waiting_) std::exchange(on_waiting_, nullptr)();
}

std::size_t Worker::table_bytes() const {
  return resources_.table_bytes() / std::ranges::count_if(setup_.stage->steps, &Step::holds_table);
}

std::shared_ptr<const void> Worker::ReadSideInput(const SideInput& side, Window window) {
  const auto store = std::ranges::find(setup_.sides, &side,
                                       [](const SideStore* held) { return held->link().side; });
  return (*store)->Read(window);
}

exec::StateStore& Worker::state(const Step&) {
  if (state_ == nullptr) throw UsageError("state can be used only for an element or a timer");
  return *state_;
}

}  // namespace joist::embedded
