#include "joist/exec/stage.h"

#include <ranges>
#include <unordered_map>

#include "joist/base/error.h"
#include "joist/base/log.h"
#include "joist/exec/forwarder.h"
#include "joist/exec/timed_columns.h"

namespace joist::exec {
namespace {

class PassThrough final : public Operator, public Forwarder {
 public:
  using Operator::Operator;

  void Receive(const Delivery& delivery) override { output(0).Forward(delivery); }
  const Emitter* target() override {
    return step().outputs[0]->schema == Schema() ? nullptr : &output(0);
  }

 private:
  void Process(const Delivery&, std::size_t) override {}
};

// Rewrites only the runs, so no element is copied, even into several windows.
class AssignWindows final : public Operator, public TimedColumnReceiver {
 public:
  using Operator::Operator;

  void Receive(const Delivery& delivery) override {
    runs_.clear();
    overlapping_ = false;
    Operator::Receive(delivery);
    output(0).Forward({delivery.batch, runs_, delivery.movable && !overlapping_});
  }

  std::optional<FieldMask> TimedReads() override {
    if (step().outputs[0]->windowing.fn.is_global() ||
        OnlyReceiver<IgnoresTimestamps>(output(0)) == nullptr) {
      return std::nullopt;
    }
    columns_ = OnlyReceiver<ColumnReceiver>(output(0));
    return columns_->Reads();
  }

  // Neighbours that fall in the same windows go on together.
  void ReceiveTimed(const ColumnBatch& batch, const Timestamp* times, const Meta& meta) override {
    const WindowFn& fn = step().outputs[0]->windowing.fn;
    for (auto rows = batch.rows; !rows.empty();) {
      const Timestamp time = times[rows[0]];
      fn.Assign(time, windows_);
      std::size_t count = 1;
      for (; count < rows.size(); ++count) {
        fn.Assign(times[rows[count]], next_windows_);
        if (next_windows_ != windows_) break;
      }
      for (const Window& window : windows_) {
        columns_->ReceiveColumns({batch.columns, rows.first(count)}, {time, window, meta.pane});
      }
      rows = rows.subspan(count);
    }
  }

 private:
  void Process(const Delivery&, std::size_t end) override {
    const WindowFn& fn = step().outputs[0]->windowing.fn;
    const Meta& meta = context().meta();
    if (!fn.is_global() && meta.timestamp == Timestamp::Min()) {
      throw UsageError("an element has no timestamp, so it falls in no window",
                       {.help = "apply WithTimestamps before WindowInto"});
    }
    if (!fn.is_global() && (meta.timestamp < Timestamp::Min() || meta.timestamp >= Window().end)) {
      throw Error("the timestamp " + std::to_string(meta.timestamp.millis) + " is out of range",
                  {.help = "a Timestamp counts milliseconds"});
    }
    fn.Assign(meta.timestamp, windows_);
    overlapping_ |= windows_.size() > 1;
    for (const Window& window : windows_) {
      runs_.push_back({cursor_, end, {meta.timestamp, window, meta.pane}});
    }
  }

  ColumnReceiver* columns_ = nullptr;
  std::vector<Window> windows_;
  std::vector<Window> next_windows_;
  std::vector<Run> runs_;
  bool overlapping_ = false;
};

std::unique_ptr<Operator> MakeOperator(const Step& step, Host& host) {
  if (step.make_operator != nullptr) return step.make_operator(step, host);
  if (step.kind == Step::kWindowInto) return std::make_unique<AssignWindows>(step, host);
  return std::make_unique<PassThrough>(step, host);
}

}  // namespace

void Finalize(const std::vector<std::function<void()>>& actions) {
  for (const auto& action : actions) {
    try {
      if (action) action();
    } catch (const std::exception& error) {
      Warn(std::string("an action after a commit failed: ") + error.what());
    }
  }
}

const Collection& StageInput(const Step& first) {
  return first.make_operator != nullptr ? *first.inputs[0] : *first.outputs[0];
}

StageInstance::StageInstance(const std::vector<const Step*>& steps,
                             const std::vector<Outlet>& outlets, Host& host)
    : input_(StageInput(*steps.front()), host.options().batch_size) {
  std::unordered_map<const Collection*, Emitter*> emitters;
  for (const Step* step : steps) {
    Operator& added = *operators_.emplace_back(MakeOperator(*step, host));
    for (const Collection* collection : step->inputs) {
      if (emitters.contains(collection)) emitters[collection]->Connect(added);
    }
    for (std::size_t i = 0; i < step->outputs.size(); ++i) {
      emitters[step->outputs[i]] = &added.output(i);
    }
  }
  input_.Connect(*operators_.front());
  for (const Outlet& outlet : outlets) emitters.at(outlet.collection)->Connect(*outlet.receiver);
}

void StageInstance::StartBundle() {
  if (!std::exchange(set_up_, true)) EnterInOrder(Operator::Phase::kSetup);
  // A step must be ready before those that feed it start.
  for (const auto& op : std::views::reverse(operators_)) op->Enter(Operator::Phase::kStartBundle);
}

void StageInstance::FireTimer(std::string_view encoded_key, Window window, const Timer& timer) {
  input_.Flush();
  operators_.front()->FireTimer(encoded_key, window, timer);
}

void StageInstance::FinishBundle() {
  input_.Flush();
  EnterInOrder(Operator::Phase::kFinishBundle);
}

void StageInstance::Teardown() { EnterInOrder(Operator::Phase::kTeardown); }

void StageInstance::EnterInOrder(Operator::Phase phase) {
  for (const auto& op : operators_) op->Enter(phase);
}

}  // namespace joist::exec
