#include "joist/workflow/flow/scope.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist::workflow {
namespace {

// Building a step first builds those that it needs, on the stack.
constexpr int kLongestForwardChain = 500;
thread_local int chain = 0;

struct ChainLink {
  ChainLink() { ++chain; }
  ChainLink(const ChainLink&) = delete;
  ~ChainLink() { --chain; }
};

Json Selector(const std::string& task, const std::string& name, const Port& port) {
  return {{"producerSubtask", task},
          {port.is_artifact() ? "outputArtifactKey" : "outputParameterKey", name}};
}

void WriteSelectors(const std::string& name, const Port& port, const Json& selectors, Json& dag) {
  if (port.is_artifact()) {
    dag["outputs"]["artifacts"][name]["artifactSelectors"] = selectors;
  } else if (selectors.size() == 1) {
    dag["outputs"]["parameters"][name]["valueFromParameter"] = selectors[0];
  } else {
    dag["outputs"]["parameters"][name]["valueFromOneof"]["parameterSelectors"] = selectors;
  }
}

}  // namespace

Scope::Scope(const Group& group, Builder builder, Scope* parent, Ports parameters)
    : group_(group), builder_(std::move(builder)), parent_(parent), inputs_(std::move(parameters)) {
  for (const Step& step : group.steps) {
    if (step.name.empty() || !steps_.emplace(step.name, &step).second) {
      step.node.Fail("this name is taken, or has no letter or digit");
    }
  }
}

void Scope::SetItem(const std::string& name, const Port& port) {
  item_name_ = name;
  AddInput(ChannelName({name}), port);
}

void Scope::AddInput(const std::string& name, const Port& port) {
  inputs_[name] = {.type = port.type,
                   .optional = port.optional && port.default_value.is_null(),
                   .known_values = port.known_values,
                   .schema = port.schema,
                   .is_list = port.is_list,
                   .label = port.label};
}

const Built& Scope::Build(const std::string& name, const YamlNode& at) {
  if (const auto known = built_.find(name); known != built_.end()) return known->second;
  if (const auto first = std::ranges::find(building_, name); first != building_.end()) {
    at.Fail(Formatted("these tasks wait for each other in a cycle: {} -> {}",
                      absl::StrJoin(first, building_.end(), " -> "), name));
  }
  const ChainLink link;
  if (chain > kLongestForwardChain) {
    at.Fail(
        Formatted("over {} tasks in a row each need one that comes later", kLongestForwardChain),
        "list the tasks in the order in which they run");
  }
  building_.push_back(name);
  Built built = builder_(*steps_.at(name), *this);
  building_.pop_back();
  return built_[name] = std::move(built);
}

Scope& Scope::OwnerOf(const std::string& task, const YamlNode& at) {
  for (Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    if (scope->steps_.contains(task)) return *scope;
  }
  std::set<std::string> names;
  for (Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    names.insert_range(std::views::keys(scope->steps_));
  }
  at.Fail(Formatted("there is no task \"{}\" here", task), Suggest(task, names));
}

Wire Scope::Resolve(const Reference& reference, const YamlNode& at) {
  const std::size_t size = SizeWithoutFields(reference);
  if (reference.size() < size) at.Fail("write parameters.NAME, or tasks.TASK.OUTPUT");
  Wire wire = ResolveWhole({reference.begin(), reference.begin() + size}, at);
  if (reference.size() == size) return wire;
  if (wire.port.type != Type::kDict && wire.port.type != Type::kAny) {
    at.Fail(Formatted("{} has no field \"{}\"", wire.port.Describe(), reference[size]));
  }
  std::string selector = "parseJson(string_value)";
  for (const std::string& field : std::views::drop(reference, size)) {
    selector += Formatted("[{}]", JsonText(field));
    for (Json& value : wire.port.known_values) {
      if (!value.contains(field))
        at.Fail(Formatted("the item {:.100} has no field \"{}\"", JsonText(value), field));
      value = Json(value[field]);
    }
  }
  wire.source["parameterExpressionSelector"] = selector;
  wire.port = PortFor(wire.port.known_values);
  return wire;
}

Wire Scope::ResolveWhole(const Reference& reference, const YamlNode& at) {
  const std::string channel = ChannelName(reference);
  if (reference[0] == item_name_) return Wire::FromInput(channel, inputs_[channel]);
  if (reference[0] == "tasks" && &OwnerOf(reference[1], at) == this) {
    const Built& producer = Build(reference[1], at);
    const std::string name = FindPort(producer.outputs, reference[2],
                                      Formatted("output of \"{}\" named", reference[1]), at);
    if (producer.is_conditional) {
      at.Fail(Formatted("task \"{}\" has a condition, so this output may not exist", reference[1]),
              "put both tasks in one group with that condition, or choose with one_of");
    }
    return Wire::FromOutput(reference[1], name, producer.outputs.at(name));
  }
  if (parent_ != nullptr) {
    AddInput(channel, (from_outside_[channel] = parent_->ResolveWhole(reference, at)).port);
    return Wire::FromInput(channel, inputs_[channel]);
  }
  if (reference[0] != "parameters") {
    at.Fail(Formatted("there is no \"{}\" here", reference[0]),
            "write parameters.NAME or tasks.TASK.OUTPUT; item in a loop; status in on_exit");
  }
  const std::string name = FindPort(inputs_, reference[1], "parameter", at);
  return Wire::FromInput(name, inputs_[name]);
}

void Scope::Follow(const YamlNode& name, Json& task) {
  if (&OwnerOf(name.AsString(), name) != this) return after_outside_.push_back(name);
  Build(name.AsString(), name);
  AddDependency(name.AsString(), task);
}

std::string Scope::AddHelper(const std::string& wanted, Json task) {
  std::string name = wanted;
  for (int repeat = 2; steps_.contains(name) || built_.contains(name); ++repeat) {
    name = Formatted("{}-{}", wanted, repeat);
  }
  built_[name].task = std::move(task);
  return name;
}

Port Scope::WriteOutput(const std::string& name, const Group::Output& output, Json& dag) {
  Json selectors;
  Port first;
  for (const auto& [at, reference] : output.choices) {
    if (reference.size() != 3 || reference[0] != "tasks" || &OwnerOf(reference[1], at) != this) {
      at.Fail("this must be an output of a task in this group: ${{ tasks.TASK.OUTPUT }}");
    }
    if (!output.is_one_of) Resolve(reference, at);
    const Ports& ports = Build(reference[1], at).outputs;
    const std::string key =
        FindPort(ports, reference[2], Formatted("output of \"{}\" named", reference[1]), at);
    const Port& port = ports.at(key);
    if (selectors.empty()) first = port;
    if (!Fits(port, first)) {
      at.Fail(
          Formatted("this is {}, but the first choice is {}", port.Describe(), first.Describe()));
    }
    selectors.push_back(Selector(reference[1], key, port));
  }
  WriteSelectors(name, first, selectors, dag);
  return first;
}

// Kubeflow's own servers turn what enters a DAG as a STRING into text, which an input of any other
// type then refuses. So a value of no known type is declared as its user takes it.
void Scope::TypeOpenInputs(const Built& user) {
  for (const auto& [name, source] : At(user.task, "inputs", "parameters").items()) {
    const auto from = inputs_.find(Text(At(source, "componentInputParameter")));
    const auto to = user.inputs.find(name);
    if (source.size() > 1 || from == inputs_.end() || to == user.inputs.end()) continue;
    if (from->second.type == Type::kAny && to->second.type != Type::kString) {
      from->second.type = to->second.type;
    }
  }
}

Json Scope::Finish(Ports& outputs, bool forward) {
  Json dag;
  for (const Step& step : group_.steps) Build(step.name, step.node);
  for (const auto& [name, output] : group_.outputs) outputs[name] = WriteOutput(name, output, dag);
  if (forward) {
    const std::string& only = group_.steps[0].name;
    outputs = built_[only].outputs;
    for (const auto& [name, port] : outputs) {
      WriteSelectors(name, port, Json::array({Selector(only, name, port)}), dag);
    }
  }
  for (auto& [name, built] : built_) {
    TypeOpenInputs(built);
    built.task["taskInfo"]["name"] = name;
    dag["tasks"][name] = std::move(built.task);
  }
  Json component = {{"dag", std::move(dag)}};
  if (!inputs_.empty()) component["inputDefinitions"] = InputDefinitions(inputs_);
  if (!outputs.empty()) component["outputDefinitions"] = OutputDefinitions(outputs);
  return component;
}

void Scope::Supply(Json& task) {
  for (const auto& [name, wire] : from_outside_) wire.Attach(name, task);
  for (const YamlNode& name : after_outside_) parent_->Follow(name, task);
}

}  // namespace joist::workflow
