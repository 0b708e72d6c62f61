#include "joist/embedded/runner.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "joist/base/error.h"
#include "joist/embedded/bundle_pool.h"
#include "joist/embedded/plan.h"

namespace joist::embedded {
namespace {

// One run of a plan.
class Execution {
 public:
  Execution(const Plan& plan, Resources& resources, const std::function<void()>& tick)
      : plan_(plan), resources_(resources), tick_(tick), stages_(plan.stages.size()) {
    std::vector<StageSetup> setups(stages_.size());
    for (const Link& link : plan.links) {
      Inbox& inbox = inboxes_.emplace_back(link, resources);
      if (link.side != nullptr) sides_.emplace_back(inbox, resources);
      for (const std::size_t from : link.from) setups[from].outputs.push_back(&inbox);
      for (const std::size_t to : link.to) {
        if (link.side != nullptr) setups[to].sides.push_back(&sides_.back());
        if (link.side == nullptr) stages_[to].inbox = &inbox;
      }
    }
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      setups[i].stage = &plan.stages[i];
      stages_[i].source = MakeSource(setups[i], stages_[i].inbox);
      stages_[i].pool = std::make_unique<BundlePool>(std::move(setups[i]), resources);
    }
  }

  void Run() {
    while (
        std::ranges::any_of(stages_, [](const auto& stage) { return stage.source != nullptr; })) {
      worked_ = false;
      for (const std::size_t index : plan_.order) {
        tick_();
        if (resources_.cancelled) throw Cancelled();
        if (stages_[index].source) Advance(stages_[index]);
      }
      if (!worked_) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

 private:
  struct RunningStage {
    Inbox* inbox = nullptr;
    std::unique_ptr<Source> source;  // Null once the stage is done.
    std::unique_ptr<BundlePool> pool;
    Timestamp watermark = Timestamp::Min();  // Of its output.
  };

  std::unique_ptr<Source> MakeSource(const StageSetup& setup, Inbox* inbox) {
    const Step& first = *setup.stage->steps.front();
    if (first.kind == Step::kImpulse) return MakeImpulseSource();
    if (first.kind == Step::kTestStream) return MakeTestStreamSource(first, resources_);
    if (first.kind == Step::kGroupByKey) {
      return (first.inputs[0]->bounded ? MakeGroupSource : MakePaneSource)(*inbox, resources_);
    }
    std::vector<const SideStore*> unbounded;
    for (const SideStore* side : setup.sides) {
      if (!side->link().collection->bounded) unbounded.push_back(side);
    }
    const auto make = first.kind == Step::kStatefulParDo ? MakeStateSource : MakeElementSource;
    return make(*inbox, SideGate(std::move(unbounded), resources_), resources_);
  }

  Timestamp Watermark(const std::set<std::size_t>& stages) const {
    Timestamp earliest = Timestamp::Max();
    for (const std::size_t stage : stages) earliest = std::min(earliest, stages_[stage].watermark);
    return earliest;
  }

  void Advance(RunningStage& stage) {
    const std::vector<SideStore*>& sides = stage.pool->setup().sides;
    for (SideStore* side : sides) {
      const Timestamp watermark = Watermark(side->link().from);
      if (side->link().collection->bounded && watermark < Timestamp::Max()) return;
      side->Update(watermark);
    }

    const Timestamp input = stage.inbox ? Watermark(stage.inbox->link().from) : Timestamp::Max();
    if (Works works = stage.source->Take(input); !works.empty()) {
      worked_ = true;
      stage.source->Defer(stage.pool->Run(std::move(works), tick_));
    }
    const Timestamp output = std::min(input, stage.source->hold());
    // Nothing in a bounded collection is ever late, so its watermark moves only to the end.
    const Step& first = *stage.pool->setup().stage->steps.front();
    const bool bounded = exec::StageInput(first).bounded && !first.unbounded;
    if (output <= stage.watermark || (bounded && output < Timestamp::Max())) return;

    stage.watermark = output;
    for (SideStore* side : sides) side->Expire(Watermark(side->link().to));
    if (output == Timestamp::Max()) {
      worked_ = true;
      stage.pool->Teardown();
      stage.source.reset();
    }
  }

  const Plan& plan_;
  Resources& resources_;
  const std::function<void()>& tick_;
  std::deque<Inbox> inboxes_;
  std::deque<SideStore> sides_;
  std::vector<RunningStage> stages_;
  bool worked_ = false;
};

}  // namespace

void Runner::Run(const std::function<void()>& tick) {
  const Plan plan = MakePlan(graph_);
  Execution(plan, resources_, tick).Run();
}

std::string Runner::Describe() const { return DescribePlan(graph_, MakePlan(graph_)); }

Metrics Runner::metrics() const {
  Metrics metrics = resources_.metrics.Read();
  if (const auto spilled = static_cast<std::int64_t>(resources_.blocks.spilled_bytes())) {
    metrics.Merge(Metrics::kCounter, "", "spilled_bytes", {.count = 1, .sum = spilled});
  }
  return metrics;
}

}  // namespace joist::embedded
