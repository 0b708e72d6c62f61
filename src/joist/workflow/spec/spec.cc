#include "joist/workflow/spec/spec.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"

namespace joist::workflow {
namespace {

constexpr std::size_t kMostTasks = 100'000;
constexpr std::size_t kDeepest = 50;

template <typename Map>
void RequireKey(const Map& map, const std::string& name, std::string_view what) {
  if (map.contains(name)) return;
  throw UsageError(Formatted("there is no {} \"{}\"", what, name),
                   {.help = Suggest(name, std::views::keys(map))});
}

// These names become those of files.
void RequirePlain(const std::string& name) {
  if (name.empty() || name.starts_with('.') || name.contains('/') || name.contains('\0')) {
    throw UsageError(
        Formatted("\"{}\" cannot be a name: it starts with a dot or has a slash", name));
  }
}

std::vector<std::string> Texts(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& item : list) texts.push_back(Text(item));
  return texts;
}

// Proto JSON may quote a number, and ends a duration in "s".
double Number(const Json& value, double otherwise) {
  if (value.is_null()) return otherwise;
  std::string text = Text(value);
  if (text.ends_with('s')) text.pop_back();
  const std::optional<Json> number = ParseValue(text, Type::kFloat);
  if (!number || *number < 0 || *number > 1e9) {
    throw UsageError(JsonText(value) + " is no number from 0 to 1,000,000,000");
  }
  return *number;
}

Container ReadContainer(const Json& json) {
  Container container = {.image = Text(At(json, "image")),
                         .command = Texts(At(json, "command")),
                         .args = Texts(At(json, "args"))};
  for (const Json& variable : At(json, "env")) {
    container.environment[Text(At(variable, "name"))] = Text(At(variable, "value"));
  }
  const auto either = [](const Json& holder, const char* key, const char* old, const char* unit) {
    const std::string old_value = Text(At(holder, old));
    return holder.contains(key) ? Text(holder[key]) : old_value.empty() ? "" : old_value + unit;
  };
  const Json& resources = At(json, "resources");
  container.cpu_limit = either(resources, "resourceCpuLimit", "cpuLimit", "");
  container.memory_limit = either(resources, "resourceMemoryLimit", "memoryLimit", "G");
  container.accelerators = either(At(resources, "accelerator"), "resourceCount", "count", "");
  return container;
}

Importer ReadImporter(const Json& json) {
  const Json& uri = At(json, "artifactUri");
  return {.uri = uri.contains("runtimeParameter")
                     ? "{{$.inputs.parameters['" + Text(uri["runtimeParameter"]) + "']}}"
                     : Text(At(uri, "constant")),
          .metadata = WithWholeNumbers(At(json, "metadata"))};
}

Source OutputOf(const Json& json) {
  return {.kind = Source::kOutput,
          .task = Text(At(json, "producerTask")) + Text(At(json, "producerSubtask")),
          .name = Text(At(json, "outputParameterKey")) + Text(At(json, "outputArtifactKey"))};
}

Source ReadSource(const Json& json) {
  Source source;
  if (json.contains("taskOutputParameter") || json.contains("taskOutputArtifact")) {
    source = OutputOf(At(
        json, json.contains("taskOutputArtifact") ? "taskOutputArtifact" : "taskOutputParameter"));
  } else if (json.contains("taskFinalStatus")) {
    source = {.kind = Source::kStatus, .task = Text(At(json, "taskFinalStatus", "producerTask"))};
  } else if (json.contains("runtimeValue") && !json["runtimeValue"].contains("runtimeParameter")) {
    source.constant = WithWholeNumbers(At(json, "runtimeValue", "constant"));
  } else {
    source.kind = Source::kInput;
    source.name = Text(At(json, "componentInputParameter")) +
                  Text(At(json, "componentInputArtifact")) +
                  Text(At(json, "runtimeValue", "runtimeParameter"));
  }
  if (const std::string selector = Text(At(json, "parameterExpressionSelector"));
      !selector.empty()) {
    constexpr std::string_view kStart = "parseJson(string_value)";
    if (selector.starts_with(kStart)) {
      source.fields = Condition::Parse("value" + selector.substr(kStart.size())).name;
    }
    if (source.fields.empty()) throw UsageError("cannot read the selector " + selector);
    source.fields.erase(source.fields.begin());
  }
  return source;
}

std::optional<Loop> ReadLoop(const Json& task) {
  const Json& json =
      At(task, task.contains("artifactIterator") ? "artifactIterator" : "parameterIterator");
  if (json.is_null()) return std::nullopt;
  const Json& items = At(json, "items");
  Loop loop = {
      .items_input = Text(At(items, "inputParameter")) + Text(At(items, "inputArtifact")),
      .item_input = Text(At(json, "itemInput")),
      .parallelism = static_cast<int>(Number(At(task, "iteratorPolicy", "parallelismLimit"), 0))};
  if (loop.items_input.empty()) {
    loop.items = Convert(At(items, "raw"), Type::kList).value_or(Json());
    if (loop.items.is_null()) throw UsageError("a loop's items are not a JSON list");
  }
  return loop;
}

void CheckSource(const Source& source, const Component& dag) {
  // kfp 1 hands a field of a loop's item down from outside that loop too, where it has no value.
  if (source.kind == Source::kInput && source.fields.empty()) {
    RequireKey(dag.inputs, source.name, "input");
  }
  if (source.kind != Source::kOutput) return;
  RequireKey(dag.tasks, source.task, "task");
  RequireKey(dag.tasks.at(source.task).component->outputs, source.name,
             Formatted("output of \"{}\" named", source.task));
}

void RefuseCycles(const Component& dag) {
  std::map<std::string, std::size_t> waiting;
  std::vector<std::string> ready;
  for (const auto& [name, task] : dag.tasks) {
    waiting[name] = task.after.size();
    if (task.after.empty()) ready.push_back(name);
  }
  while (!ready.empty()) {
    const std::string name = std::move(ready.back());
    ready.pop_back();
    waiting.erase(name);
    for (const std::string& follower : dag.tasks.at(name).followers) {
      if (--waiting[follower] == 0) ready.push_back(follower);
    }
  }
  if (waiting.empty()) return;
  throw UsageError("a cycle keeps these tasks from starting: " +
                   absl::StrJoin(std::views::keys(waiting), ", "));
}

class Reader {
 public:
  explicit Reader(const Json& spec) : spec_(spec) {}

  const std::string& place() const { return place_; }

  std::shared_ptr<const Component> ReadComponent(const Json& json, const std::string& place) {
    place_ = place;
    auto component = std::make_shared<Component>();
    component->inputs = ReadPorts(At(json, "inputDefinitions"));
    component->outputs = ReadPorts(At(json, "outputDefinitions"));
    for (const std::string& name : std::views::keys(component->outputs)) RequirePlain(name);
    const Json& executor =
        At(spec_, "deploymentSpec", "executors", Text(At(json, "executorLabel")));
    if (json.contains("dag")) {
      ReadDag(json["dag"], place, *component);
    } else if (executor.contains("container")) {
      component->container = ReadContainer(executor["container"]);
    } else if (executor.contains("importer")) {
      component->importer = ReadImporter(executor["importer"]);
    } else {
      throw UsageError("this component is no DAG, and its executor is no container or importer");
    }
    return component;
  }

 private:
  std::shared_ptr<const Component> Named(const std::string& name) {
    if (const auto known = components_.find(name); known != components_.end()) return known->second;
    const Json& json = At(spec_, "components", name);
    if (json.is_null()) throw UsageError(Formatted("there is no component \"{}\"", name));
    if (++depth_ > kDeepest) {
      throw UsageError(
          Formatted("\"{}\" contains itself, or DAGs nest over {} deep", name, kDeepest));
    }
    const std::string outer = place_;
    components_[name] = ReadComponent(json, "components." + name);
    place_ = outer;
    --depth_;
    return components_[name];
  }

  Task ReadTask(const Json& json) {
    const Json& retry = At(json, "retryPolicy");
    Task task = {.component = Named(Text(At(json, "componentRef", "name"))),
                 .runs_after_failure =
                     At(json, "triggerPolicy", "strategy") == "ALL_UPSTREAM_TASKS_COMPLETED",
                 .condition_text = Text(At(json, "triggerPolicy", "condition")),
                 .loop = ReadLoop(json),
                 .retry = {.count = static_cast<int>(Number(At(retry, "maxRetryCount"), 0)),
                           .pause_seconds = Number(At(retry, "backoffDuration"), 0),
                           .factor = Number(At(retry, "backoffFactor"), 2),
                           .longest_pause_seconds = Number(At(retry, "backoffMaxDuration"), 3600)},
                 .cache = At(json, "cachingOptions", "enableCache") == true,
                 .cache_key = Text(At(json, "cachingOptions", "cacheKey"))};
    task.after.insert_range(Texts(At(json, "dependentTasks")));
    for (const char* kind : {"parameters", "artifacts"}) {
      for (const auto& [name, source] : At(json, "inputs", kind).items()) {
        const Source& read = task.inputs[name] = ReadSource(source);
        if (read.kind == Source::kOutput || read.kind == Source::kStatus)
          task.after.insert(read.task);
      }
    }
    if (!task.condition_text.empty()) {
      task.condition = Condition::Parse(task.condition_text);
      for (const Condition::Name& name : task.condition->Names()) {
        RequireKey(task.inputs, name.back(), "input");
      }
    }
    if (task.loop && task.loop->items.is_null())
      RequireKey(task.inputs, task.loop->items_input, "input");
    for (const auto& [name, port] : task.component->inputs) {
      const bool is_item = task.loop && task.loop->item_input == name;
      if (port.required() && !is_item && !task.component->is_dag() && !task.inputs.contains(name)) {
        throw UsageError(Formatted("nothing gives the required input \"{}\"", name));
      }
    }
    return task;
  }

  void ReadDag(const Json& json, const std::string& place, Component& dag) {
    const auto enter = [&](const std::string& name) {
      place_ = Formatted("{}.dag.tasks.{}", place, name);
    };
    for (const auto& [name, task] : At(json, "tasks").items()) {
      enter(name);
      RequirePlain(name);
      dag.size += (dag.tasks[name] = ReadTask(task)).component->size;
      if (dag.size > kMostTasks) throw UsageError("there are over " + CountOf(kMostTasks, "task"));
    }
    for (const auto& [name, task] : dag.tasks) {
      enter(name);
      for (const std::string& earlier : task.after) {
        RequireKey(dag.tasks, earlier, "task");
        dag.tasks.at(earlier).followers.push_back(name);
      }
      for (const Source& source : std::views::values(task.inputs)) CheckSource(source, dag);
    }
    place_ = place + ".dag";
    RefuseCycles(dag);
    for (const char* kind : {"parameters", "artifacts"}) {
      for (const auto& [name, output] : At(json, "outputs", kind).items()) {
        Json selectors = At(output, "artifactSelectors");
        if (selectors.is_null()) selectors = At(output, "valueFromOneof", "parameterSelectors");
        if (selectors.is_null()) selectors = Json::array({At(output, "valueFromParameter")});
        for (const Json& selector : selectors) {
          CheckSource(dag.results[name].emplace_back(OutputOf(selector)), dag);
        }
      }
    }
  }

  const Json& spec_;
  std::map<std::string, std::shared_ptr<const Component>> components_;
  std::string place_;
  std::size_t depth_ = 0;
};

}  // namespace

Spec ReadSpec(const Json& spec, const std::string& file) {
  Reader reader(spec);
  try {
    if (!At(spec, "root").contains("dag")) throw UsageError("the spec has no root.dag");
    return {.name = Text(At(spec, "pipelineInfo", "name")),
            .root = reader.ReadComponent(spec["root"], "root")};
  } catch (const UsageError& error) {
    throw UsageError(error.message(), {.at = Formatted("{}: {}", file, reader.place()),
                                       .help = error.details().help});
  }
}

std::optional<double> ParseQuantity(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<Json> number = ParseValue(text.substr(0, digits), Type::kFloat);
  const std::string_view unit = text.substr(digits);
  if (!number) return std::nullopt;
  if (unit.empty() || unit == "m") return number->get<double>() / (unit.empty() ? 1 : 1000);
  const std::size_t power = std::string_view("KMGTP").find(unit[0] == 'k' ? 'K' : unit[0]);
  if (power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "i")) {
    return std::nullopt;
  }
  return number->get<double>() * std::pow(unit.size() > 1 ? 1024 : 1000, power + 1);
}

Json BindParameters(const Ports& ports, const std::vector<std::string>& settings) {
  Json values = Json::object();
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw UsageError(Formatted("--param takes NAME=VALUE, not \"{}\"", setting));
    }
    const std::string name = setting.substr(0, equals);
    const std::string text = setting.substr(equals + 1);
    RequireKey(ports, name, "parameter");
    const Port& port = ports.at(name);
    const std::optional<Json> value =
        ParseValue(text, port.is_artifact() ? Type::kString : port.type);
    if (!value) {
      throw UsageError(
          Formatted("parameter \"{}\" takes {}, not \"{}\"", name, port.Describe(), text),
          {.help = "text must be UTF-8, and a List or a Dict is written as JSON"});
    }
    if (!port.choices.empty() && !std::ranges::contains(port.choices, *value)) {
      throw UsageError(Formatted("parameter \"{}\" takes one of {}, not \"{}\"", name,
                                 JsonText(port.choices), text));
    }
    values[name] = *value;
  }
  for (const auto& [name, port] : ports) {
    if (port.required() && !values.contains(name)) {
      throw UsageError(
          Formatted("parameter \"{}\" has no value", name),
          {.help = Formatted("give it {} with --param {}=VALUE", port.Describe(), name)});
    }
  }
  return values;
}

}  // namespace joist::workflow
