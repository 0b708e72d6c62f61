#include "joist/workflow/run/dag_values.h"

#include <algorithm>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist::workflow {
namespace {

ValuePtr Unknown() { return Share({.is_unknown = true}); }

// A DAG does not count as skipped or unknown for what happened within it.
void KeepWorst(const Outcome& outcome, Outcome& worst) {
  if (outcome.is_bad() && outcome.state > worst.state) {
    worst.state = outcome.state;
    worst.error = outcome.error;
  }
}

Json FinalStatus(const std::string& task, const Outcome& outcome, const RunFacts& run) {
  constexpr int kUnknownError = 2;  // In google.rpc.Code.
  Json status = {{"state", outcome.is_bad() ? "FAILED" : "SUCCEEDED"},
                 {"pipelineJobResourceName", run.job_name},
                 {"pipelineTaskName", task},
                 {"error", Json::object()}};
  if (outcome.is_bad()) status["error"] = {{"code", kUnknownError}, {"message", outcome.error}};
  return status;
}

ValuePtr Select(const ValuePtr& whole, const std::vector<std::string>& fields) {
  if (!whole || whole->is_unknown || fields.empty()) return whole;
  Json value = whole->parameter;
  for (const std::string& field : fields) {
    const std::optional<Json> object = Convert(value, Type::kDict);
    if (!object || !object->contains(field)) {
      throw Error(Formatted("{:.200} has no field \"{}\"", JsonText(value), field));
    }
    value = (*object)[field];
  }
  return value.is_null() ? nullptr : Share({.parameter = value, .producers = whole->producers});
}

std::vector<ValuePtr> Split(const Value& list) {
  if (!list.items.empty() && list.artifacts.size() <= list.items.size()) return list.items;
  std::vector<ValuePtr> items;
  items.reserve(list.artifacts.size());
  for (const Artifact& artifact : list.artifacts) {
    items.push_back(Share({.artifacts = {artifact}, .producers = list.producers}));
  }
  if (list.is_artifact()) return items;
  const std::optional<Json> values = Convert(list.parameter, Type::kList);
  if (!values)
    throw Error(Formatted("a loop needs a JSON list, not {:.200}", JsonText(list.parameter)));
  for (const Json& value : *values) {
    if (value.is_null()) throw Error("a loop's item cannot be null");
    items.push_back(Share({.parameter = value, .producers = list.producers}));
  }
  return items;
}

}  // namespace

DagValues::DagValues(const Component& component, Values inputs, const RunFacts& run)
    : component_(component), run_(run), inputs_(std::move(inputs)) {
  const Json nothing;
  for (const auto& [name, port] : component.inputs) {
    if (inputs_.contains(name) || port.default_value.is_null()) continue;
    inputs_[name] =
        Share({.parameter = Placeholders(run, "", nothing).ExpandAll(port.default_value)});
  }
}

void DagValues::Add(const std::string& task, Outcome outcome) {
  KeepWorst(outcome, worst_);
  outcomes_[task] = std::move(outcome);
}

ValuePtr DagValues::Find(const Source& source) const {
  if (source.kind == Source::kConstant) {
    return source.constant.is_null() ? nullptr : Share({.parameter = source.constant});
  }
  const Values* values = &inputs_;
  if (source.kind != Source::kInput) {
    const Outcome& outcome = outcomes_.at(source.task);
    if (outcome.state == Outcome::kUnknown) return Unknown();
    if (source.kind == Source::kStatus)
      return Share({.parameter = FinalStatus(source.task, outcome, run_)});
    values = &outcome.outputs;
  }
  const auto found = values->find(source.name);
  return found == values->end() ? nullptr : found->second;
}

Values DagValues::InputsOf(const Task& task, const std::string& path) const {
  Values inputs;
  for (const auto& [name, source] : task.inputs) {
    if (ValuePtr value = Select(Find(source), source.fields)) inputs[name] = std::move(value);
  }
  // Only a constant may embed other inputs. Whatever a user or a task gave stays as it is.
  for (const auto& [name, source] : task.inputs) {
    const std::string text = JsonText(source.constant);
    if (!text.contains("{{$")) continue;
    Values embedded;
    Value expanded;
    for (const auto& [other, value] : inputs) {
      if (!text.contains("['" + other + "']")) continue;
      embedded[other] = value;
      expanded.producers.insert_range(value->producers);
      expanded.is_unknown |= value->is_unknown;
    }
    const Json executor_input = ExecutorInputFor(embedded);
    expanded.parameter = Placeholders(run_, path, executor_input).ExpandAll(source.constant);
    inputs[name] = Share(std::move(expanded));
  }
  return inputs;
}

Outcome DagValues::Prepare(const Task& task, const std::string& path, Values& inputs,
                           std::vector<ValuePtr>& items) const {
  for (const std::string& earlier : task.after) {
    const Outcome& outcome = outcomes_.at(earlier);
    if (outcome.is_bad() && !task.runs_after_failure) {
      return {.state = Outcome::kBlocked, .error = earlier + " did not succeed"};
    }
  }
  inputs = InputsOf(task, path);
  const auto needed = [&](const std::string& name) -> const Value& {
    if (!inputs.contains(name)) throw Error(Formatted("nothing has given \"{}\" a value", name));
    return *inputs.at(name);
  };
  if (task.condition) {
    for (const Condition::Name& name : task.condition->Names()) {
      if (inputs.contains(name.back()) && inputs.at(name.back())->is_unknown) {
        return {.state = Outcome::kUnknown, .error = "its condition is not known yet"};
      }
    }
    const Json truth = task.condition->Evaluate(
        [&](const Condition::Name& name) { return needed(name.back()).parameter; });
    if (!truth.is_boolean())
      throw Error(Formatted("its condition gives {:.200}, not true or false", JsonText(truth)));
    if (truth == false) return {.state = Outcome::kSkipped, .error = "its condition is false"};
  }
  if (task.loop) {
    const Value constant = {.parameter = task.loop->items};
    const Value& list = constant.parameter.is_null() ? needed(task.loop->items_input) : constant;
    if (list.is_unknown)
      return {.state = Outcome::kUnknown, .error = "its items are not known yet"};
    items = Split(list);
  }
  return {};
}

Outcome DagValues::Result() const {
  Outcome result = worst_;
  for (const auto& [name, sources] : component_.results) {
    for (const Source& source : sources) {
      if (ValuePtr value = Find(source)) result.outputs.try_emplace(name, std::move(value));
    }
  }
  return result;
}

Outcome Gather(const Ports& outputs, const std::vector<Outcome>& turns) {
  Outcome result;
  for (const Outcome& turn : turns) KeepWorst(turn, result);
  if (result.is_bad()) return result;
  for (const auto& [name, port] : outputs) {
    Value list;
    if (!port.is_artifact()) list.parameter = Json::array();
    for (const Outcome& turn : turns) {
      list.is_unknown |= turn.state == Outcome::kUnknown;
      if (!turn.outputs.contains(name)) continue;
      const Value& item = *list.items.emplace_back(turn.outputs.at(name));
      if (!port.is_artifact()) list.parameter.push_back(item.parameter);
      list.artifacts.append_range(item.artifacts);
      list.producers.insert_range(item.producers);
      list.is_unknown |= item.is_unknown;
    }
    result.outputs[name] = Share(std::move(list));
  }
  return result;
}

}  // namespace joist::workflow
