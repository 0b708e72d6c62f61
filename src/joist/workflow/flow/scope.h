#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "joist/workflow/flow/wiring.h"

namespace joist::workflow {

// A step, compiled.
struct Built {
  Json task;
  Ports inputs;
  Ports outputs;
  bool is_conditional = false;
};

// One DAG while it is compiled. Builds each step when it is first needed, and notes what its steps
// need from the DAGs around it.
class Scope {
 public:
  using Builder = std::function<Built(const Step&, Scope&)>;

  // Both `group` and `parent` must outlive it. With no parent, `parameters` are the DAG's inputs.
  Scope(const Group& group, Builder builder, Scope* parent, Ports parameters = {});

  void SetItem(const std::string& name, const Port& port);
  void AddInput(const std::string& name, const Port& port);
  const Ports& inputs() const { return inputs_; }

  Wire Resolve(const Reference& reference, const YamlNode& at);
  // Makes `task` wait for the task named at `name`.
  void Follow(const YamlNode& name, Json& task);
  // Adds a task that no step spells out, and returns its name, which starts with `wanted`.
  std::string AddHelper(const std::string& wanted, Json task);

  // Builds all steps and returns the component, with its outputs in `outputs`. With `forward`,
  // those are the outputs of the only step.
  Json Finish(Ports& outputs, bool forward = false);
  // After Finish: gives the task that runs this DAG what the steps need from outside.
  void Supply(Json& task);

 private:
  const Built& Build(const std::string& name, const YamlNode& at);
  Scope& OwnerOf(const std::string& task, const YamlNode& at);
  Wire ResolveWhole(const Reference& reference, const YamlNode& at);
  void TypeOpenInputs(const Built& user);
  Port WriteOutput(const std::string& name, const Group::Output& output, Json& dag);

  const Group& group_;
  Builder builder_;
  Scope* parent_;
  std::map<std::string, const Step*> steps_;
  std::string item_name_;
  Ports inputs_;
  std::map<std::string, Built> built_;
  std::vector<std::string> building_;
  std::map<std::string, Wire> from_outside_;
  std::vector<YamlNode> after_outside_;
};

}  // namespace joist::workflow
