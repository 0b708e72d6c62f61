#pragma once

#include <memory>
#include <vector>

#include "joist/exec/operator.h"
#include "joist/model/graph.h"

namespace joist::exec {

// Takes a collection out of a stage.
struct Outlet {
  const Collection* collection = nullptr;
  Receiver* receiver = nullptr;
};

// Fused steps, ready to run bundle after bundle on one thread at a time. This is the only way in
// which user code is called. After any failure it can only be destroyed.
class StageInstance {
 public:
  // Each step but the first reads from steps before it. The first is given the stage's input; if
  // it is one that runners carry out, such as GroupByKey, it is given its output and passes it on.
  StageInstance(const std::vector<const Step*>& steps, const std::vector<Outlet>& outlets,
                Host& host);

  // Sets the steps up first, if need be.
  void StartBundle();
  Emitter& input() { return input_; }
  // For a host whose stage has several inputs, or timers further in. Steps count from 0.
  Operator& step(std::size_t index) { return *operators_[index]; }
  void FireTimer(std::string_view encoded_key, Window window, const Timer& timer);
  void FinishBundle();
  void Teardown();

 private:
  void EnterInOrder(Operator::Phase phase);

  Emitter input_;
  std::vector<std::unique_ptr<Operator>> operators_;
  bool set_up_ = false;
};

// Calls the actions that steps gave to Host::AfterCommit. The output stands whatever they do, so a
// failure is only a warning.
void Finalize(const std::vector<std::function<void()>>& actions);

// The collection whose elements a stage that starts with this step is given.
const Collection& StageInput(const Step& first);

}  // namespace joist::exec
