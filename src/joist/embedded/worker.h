#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "joist/embedded/source.h"

namespace joist::embedded {

// A stage and all that is attached to it.
struct StageSetup {
  const Stage* stage = nullptr;
  std::vector<Inbox*> outputs;
  std::vector<SideStore*> sides;
};

// One instance of a stage, and its host. It runs one bundle at a time, and is destroyed if that
// fails, which discards the bundle's output and metrics.
class Worker final : private exec::Host {
 public:
  Worker(const StageSetup& setup, Resources& resources);
  ~Worker() override;

  // `on_waiting` is called at most once in the bundle.
  void Start(std::function<void()> on_waiting);
  void Feed(Work& work);
  // Finishes the bundle and commits it.
  std::vector<exec::Residual> Commit();
  // Calls what the steps have asked for after a commit.
  void Finalize();
  void Teardown();

 private:
  const PipelineOptions& options() const override { return resources_.options; }
  const std::atomic<bool>& cancelled() const override { return resources_.cancelled; }
  Timestamp processing_time() const override { return resources_.processing_time(); }
  void NoteWaiting() override;
  MetricRecorder& metrics() override { return metrics_; }
  exec::BlockStore& blocks() override { return resources_.blocks; }
  std::size_t table_bytes() const override;
  std::shared_ptr<const void> ReadSideInput(const SideInput& side, Window window) override;
  exec::StateStore& state(const Step& step) override;
  void Defer(const Step&, exec::Residual residual) override {
    residuals_.push_back(std::move(residual));
  }
  void AfterCommit(std::function<void()> action) override { actions_.push_back(std::move(action)); }

  const StageSetup& setup_;
  Resources& resources_;
  MetricRecorder metrics_;
  std::function<void()> on_waiting_;
  exec::StateStore* state_ = nullptr;
  std::vector<exec::Residual> residuals_;
  std::vector<std::function<void()>> actions_;
  std::vector<std::unique_ptr<InboxWriter>> writers_;
  std::unique_ptr<exec::StageInstance> instance_;
};

}  // namespace joist::embedded
