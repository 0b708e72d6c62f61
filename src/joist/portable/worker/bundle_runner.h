#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/exec/stage.h"
#include "joist/model/metric_recorder.h"
#include "joist/portable/wire/splitter.h"
#include "joist/portable/wire/user_state.h"
#include "joist/portable/worker/data_plane.h"
#include "joist/portable/worker/side_inputs.h"
#include "joist/portable/worker/stage_plan.h"
#include "joist/portable/worker/state_plane.h"

namespace joist::portable {

// What all bundles of a worker share.
struct WorkerResources {
  WorkerResources(const std::string& worker_id, const PipelineOptions& options)
      : blocks(options.memory_limit / 4, options.temp_folder),
        data(worker_id, blocks),
        state(worker_id) {}

  std::atomic<bool> cancelled = false;
  exec::BlockStore blocks;
  DataPlane data;
  StatePlane state;
};

// A piece of a splittable step's work, for the runner to schedule.
struct Root {
  const StagePlan::Splittable* step = nullptr;
  std::string element;
  Timestamp watermark;
  Duration delay;
};

// One instance of a stage, and its host. It runs one bundle at a time, and must be destroyed if
// that fails.
class BundleRunner final : private exec::Host {
 public:
  struct Outcome {
    std::vector<Root> residuals;
    std::vector<std::function<void()>> after_commit;
  };

  struct Progress {
    Metrics metrics;
    std::map<std::string, std::int64_t> elements;  // By collection.
    std::vector<Splitter::Progress> sources;
  };

  struct Split {
    std::int64_t last_primary = 0;
    std::int64_t first_residual = 0;
    std::optional<Root> primary;
    std::optional<Root> residual;
  };

  // `bounded_sides` has a cache for each of the plan's side inputs, which all instances share.
  BundleRunner(const StagePlan& plan, std::deque<SideCache>& bounded_sides,
               WorkerResources& resources);
  ~BundleRunner() override;

  // Starts the counts afresh. Comes before Run, and before any other thread may look.
  void Reset(const std::string& instruction);
  Outcome Run();
  void Teardown() { instance_->Teardown(); }

  // These two may be called from any thread.
  Progress progress() const;
  std::optional<Split> TrySplit(std::size_t source, const Splitter::Request& request);

  const StagePlan& plan() const { return plan_; }

 private:
  struct Source;
  struct Stateful;

  void AddStateful(std::size_t step);
  void ReadInput();
  void Feed(Source& source, ByteReader& in);
  void EndOutputs();
  Root RootOf(const StagePlan::Splittable& step, const Meta& meta, const ValueCodec::Parts& piece,
              Timestamp watermark) const;
  const StagePlan::Splittable& SplittableOf(const Step& step) const;
  Source* SourceOf(const Step& splittable) const;

  const PipelineOptions& options() const override { return plan_.options; }
  const std::atomic<bool>& cancelled() const override { return resources_.cancelled; }
  Timestamp processing_time() const override { return Timestamp::Now(); }
  void NoteWaiting() override {}  // The runner alone decides how many bundles are open.
  MetricRecorder& metrics() override { return metrics_; }
  exec::BlockStore& blocks() override { return resources_.blocks; }
  std::size_t table_bytes() const override;
  std::shared_ptr<const void> ReadSideInput(const SideInput& side, Window window) override;
  exec::StateStore& state(const Step& step) override;
  void Defer(const Step& step, exec::Residual residual) override;
  exec::SharedRange* shared_range(const Step& step) override;
  void AfterCommit(std::function<void()> action) override;

  const StagePlan& plan_;
  WorkerResources& resources_;
  std::deque<SideCache>& bounded_sides_;
  std::deque<SideCache> unbounded_sides_;  // These may change from one bundle to the next.
  std::string instruction_;
  std::unique_ptr<RunnerState> runner_state_;
  MetricRecorder metrics_;
  std::map<std::string, std::int64_t> earlier_elements_;
  Outcome outcome_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<std::unique_ptr<Stateful>> stateful_;
  std::deque<ElementWriter> writers_;
  std::unique_ptr<exec::StageInstance> instance_;
};

}  // namespace joist::portable
