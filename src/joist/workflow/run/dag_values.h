#pragma once

#include <map>
#include <string>
#include <vector>

#include "joist/workflow/run/task_runner.h"
#include "joist/workflow/spec/spec.h"

namespace joist::workflow {

// The values within one running DAG: its inputs, and what its tasks have made so far.
class DagValues {
 public:
  // Adds the defaults to `inputs`. `component` and `run` must outlive it.
  DagValues(const Component& component, Values inputs, const RunFacts& run);

  const Component& component() const { return component_; }
  void Add(const std::string& task, Outcome outcome);

  // For a task whose forerunners have ended: fills in its inputs and the items of its loop, or
  // returns the state that keeps it from starting. Throws Error for a value that does not fit.
  Outcome Prepare(const Task& task, const std::string& path, Values& inputs,
                  std::vector<ValuePtr>& items) const;
  // Once all tasks have ended.
  Outcome Result() const;

 private:
  ValuePtr Find(const Source& source) const;  // Null when nothing has made it.
  Values InputsOf(const Task& task, const std::string& path) const;

  const Component& component_;
  const RunFacts& run_;
  Values inputs_;
  std::map<std::string, Outcome> outcomes_;
  Outcome worst_;
};

// The outcome of a loop: each output is a list of what the turns have made, in their order.
Outcome Gather(const Ports& outputs, const std::vector<Outcome>& turns);

}  // namespace joist::workflow
