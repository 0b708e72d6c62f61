#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include "joist/base/format.h"
#include "joist/workflow/flow/flow.h"
#include "joist/workflow/spec/spec.h"

namespace joist::workflow {
namespace {

// The name that Kubeflow's compiler gives the tasks that an exit task follows.
constexpr const char* kBodyName = "exit-handler-1";

// What `${{ ... }}` holds, if that is the whole of `text`.
std::optional<std::string_view> Unbraced(std::string_view text) {
  if (!text.starts_with("${{") || text.find("}}") != text.size() - 2) return std::nullopt;
  return text.substr(3, text.size() - 5);
}

Argument ReadArgument(const YamlNode& node) {
  const auto inner = node.is_scalar() ? Unbraced(node.AsString()) : std::nullopt;
  return {.node = node, .reference = inner ? ParseAt(*inner, node).name : Reference()};
}

const std::string& FixedText(const YamlNode& node) {
  if (node.AsString().contains("${{")) {
    node.Fail("a reference cannot stand here", "pass the value as one of the task's inputs");
  }
  return node.AsString();
}

int ReadCount(const YamlNode& node) {
  if (node.AsInt() < 0 || node.AsInt() > 1'000'000) node.Fail("this must be from 0 to 1,000,000");
  return static_cast<int>(node.AsInt());
}

std::string ReadDuration(const YamlNode& node) {
  absl::Duration duration;
  const std::string text = node.AsString() + (node.kind() == YamlNode::kString ? "" : "s");
  if (!absl::ParseDuration(text, &duration) || duration < absl::ZeroDuration() ||
      duration > absl::Hours(24)) {
    node.Fail("this is no time of up to a day", "write it like 30s, 5m or 1h");
  }
  return Formatted("{:g}s", static_cast<double>(absl::ToInt64Milliseconds(duration)) / 1000);
}

Json ReadRetry(const YamlNode& node) {
  Json retry = {{"backoffDuration", "0s"}, {"backoffFactor", 2}, {"backoffMaxDuration", "3600s"}};
  retry["maxRetryCount"] = ReadCount(node.is_map() ? node.Get("count") : node);
  if (!node.is_map()) return retry;
  node.AllowKeys({"count", "backoff", "factor", "max_backoff"});
  if (const YamlNode* time = node.Find("backoff")) retry["backoffDuration"] = ReadDuration(*time);
  if (const YamlNode* time = node.Find("max_backoff"))
    retry["backoffMaxDuration"] = ReadDuration(*time);
  if (const YamlNode* factor = node.Find("factor")) {
    if (!(factor->AsDouble() >= 1 && factor->AsDouble() <= 1000))
      factor->Fail("this must be from 1 to 1,000");
    retry["backoffFactor"] = factor->AsDouble();
  }
  return retry;
}

// Each is written twice, as kfp does, because older servers read only the numbers.
Json ReadResources(const YamlNode& node) {
  node.AllowKeys({"cpu", "memory", "cpu_request", "memory_request", "gpus", "gpu_type"});
  Json resources = Json::object();
  const auto add = [&](const char* key, const char* text_key, const char* number_key, double unit) {
    const YamlNode* value = node.Find(key);
    if (value == nullptr) return;
    const std::optional<double> amount = ParseQuantity(FixedText(*value));
    if (!amount || *amount / unit < 0.001) {
      value->Fail("this is no usable amount",
                  "write cores like 2 or 500m, and memory like 4G or 512Mi");
    }
    resources[text_key] = value->AsString();
    resources[number_key] = *amount / unit;
  };
  add("cpu", "resourceCpuLimit", "cpuLimit", 1);
  add("cpu_request", "resourceCpuRequest", "cpuRequest", 1);
  add("memory", "resourceMemoryLimit", "memoryLimit", 1e9);
  add("memory_request", "resourceMemoryRequest", "memoryRequest", 1e9);
  const YamlNode* type = node.Find("gpu_type");
  if (type != nullptr || node.Find("gpus") != nullptr) {
    const std::string count = std::to_string(ReadCount(node.Get("gpus")));
    const std::string name = type != nullptr ? FixedText(*type) : "nvidia.com/gpu";
    resources["accelerator"] = {
        {"count", count}, {"resourceCount", count}, {"type", name}, {"resourceType", name}};
  }
  return resources;
}

// Unlike a component.yaml, a flow does not take a misspelled type for an artifact's.
Port ReadType(const YamlNode& node) {
  Port port = PortOfType(node.AsString());
  if (port.is_artifact() && !port.label.empty() && port.schema == Port().schema) {
    node.Choose("type", {"String", "Integer", "Float", "Boolean", "List", "Dict", "Artifact",
                         "Dataset", "Model", "Metrics"});
  }
  return port;
}

Port ReadParameter(const YamlNode::Entry& entry) {
  const YamlNode& node = entry.value;
  if (node.is_map()) node.AllowKeys({"type", "default", "optional", "choices", "description"});
  const auto find = [&](const char* key) { return node.is_map() ? node.Find(key) : nullptr; };
  const YamlNode* value = node.is_map() ? find("default") : node.is_null() ? nullptr : &node;
  Port port;
  if (const YamlNode* type = find("type")) {
    port = ReadType(*type);
  } else if (value != nullptr) {
    // In the order of YamlNode::Kind.
    constexpr std::array kTypeOfKind = {Type::kString, Type::kBoolean, Type::kInteger, Type::kFloat,
                                        Type::kString, Type::kList,    Type::kDict};
    port.type = kTypeOfKind.at(value->kind());
  }
  const std::string what = Formatted("parameter \"{}\"", entry.name());
  if (const YamlNode* choices = find("choices")) {
    for (const YamlNode& choice : choices->items()) {
      port.choices.push_back(ReadConstant(choice, {.type = port.type}, what));
    }
  }
  if (value != nullptr) port.default_value = ReadConstant(*value, port, what);
  if (const YamlNode* optional = find("optional")) port.optional = optional->AsBool();
  if (const YamlNode* text = find("description")) port.description = text->AsString();
  return port;
}

const std::string& ReadPortName(const YamlNode& key) {
  if (key.AsString().empty() || PortName(key.AsString()) != absl::AsciiStrToLower(key.AsString())) {
    key.Fail("this name must be letters and digits, with _ between them");
  }
  return key.AsString();
}

std::shared_ptr<const Group> ReadGroup(const YamlNode& node, Library& library);

void ReadCache(const YamlNode& node, Step& step) {
  step.cache = node.is_map() || node.AsBool();
  if (!node.is_map()) return;
  node.AllowKeys({"ignore"});
  for (const YamlNode& name : node.Get("ignore").ItemsOrSelf()) {
    std::string& list = step.environment[kCacheIgnores];
    list += (list.empty() ? "" : ",") +
            FindPort(step.component->inputs, name.AsString(), "input", name);
  }
}

void ReadComponentUse(const YamlNode& node, Library& library, Step& step) {
  const YamlNode& component = node.Get("component");
  step.component = component.is_map() ? library.ReadInline(component)
                                      : library.Load(FixedText(component), component);
  for (const auto& [key, value] : node.entries()) {
    const std::string& name = key.AsString();
    if (name == "retries") step.retry = ReadRetry(value);
    if (name == "resources") step.resources = ReadResources(value);
    if (name == "cache") ReadCache(value, step);
    if (name == "env") {
      for (const auto& variable : value.entries()) {
        step.environment[variable.name()] = FixedText(variable.value);
      }
    }
    if (name != "inputs") continue;
    for (const auto& input : value.entries()) {
      const std::string port = FindPort(step.component->inputs, input.name(), "input", input.key);
      if (!step.inputs.try_emplace(port, input.key, ReadArgument(input.value)).second) {
        input.key.Fail(Formatted("the input \"{}\" is given twice", port));
      }
    }
  }
}

std::vector<std::string> ComponentKeys() {
  return {"component", "inputs", "retries", "resources", "env", "cache"};
}

Step ReadStep(const YamlNode::Entry& entry, Library& library) {
  const YamlNode& node = entry.value;
  Step step = {.name = entry.name(), .node = entry.key};
  if (step.name.empty() || step.name != TaskName(step.name)) {
    entry.key.Fail("a task's name must be lower-case letters and digits, with - between them",
                   Formatted("write \"{}\"", TaskName(step.name)));
  }
  const auto allow = [&](std::vector<std::string> keys) {
    keys.insert(keys.end(), {"after", "when", "for_each"});
    if (node.Find("for_each") != nullptr) keys.insert(keys.end(), {"as", "parallelism"});
    node.AllowKeys(keys);
  };
  if (node.Find("tasks") != nullptr) {
    allow({"tasks", "outputs", "on_exit"});
    step.group = ReadGroup(node, library);
  } else if (const YamlNode* uri = node.Find("import")) {
    allow({"import", "type"});
    step.import = ReadArgument(*uri);
    const YamlNode* type = node.Find("type");
    step.imported = PortOfType(type != nullptr ? type->AsString() : "Artifact");
    if (!step.imported.is_artifact()) type->Fail("an import is an artifact, such as a Dataset");
  } else {
    allow(ComponentKeys());
    ReadComponentUse(node, library, step);
  }
  if (const YamlNode* after = node.Find("after")) step.after.assign_range(after->ItemsOrSelf());
  if (const YamlNode* when = node.Find("when")) {
    step.when = ParseAt(Unbraced(when->AsString()).value_or(when->AsString()), *when);
    step.when_node = *when;
  }
  if (const YamlNode* items = node.Find("for_each")) step.for_each = ReadArgument(*items);
  if (const YamlNode* limit = node.Find("parallelism")) step.parallelism = ReadCount(*limit);
  if (const YamlNode* name = node.Find("as")) {
    step.item_name = ReadPortName(*name);
    for (const char* taken : {"tasks", "parameters", "status", "true", "false"}) {
      if (step.item_name == taken) name->Fail("this name is taken");
    }
  }
  return step;
}

Group::Output ReadOutput(const YamlNode& node) {
  Group::Output output = {.is_one_of = node.is_map()};
  if (output.is_one_of) node.AllowKeys({"one_of"});
  for (const YamlNode& choice :
       output.is_one_of ? node.Get("one_of").items() : std::span(&node, 1)) {
    output.choices.push_back(ReadArgument(choice));
  }
  if (output.choices.empty()) node.Fail("one_of needs the outputs to choose from");
  return output;
}

// Moves a group's tasks into one step, which the exit task follows.
std::shared_ptr<const Group> WithExit(const std::shared_ptr<const Group>& body,
                                      const YamlNode& node, Library& library) {
  Step exit = {.name = "on-exit", .node = node, .exit_of = kBodyName, .cache = false};
  node.AllowKeys(ComponentKeys());
  ReadComponentUse(node, library, exit);
  Group outer = {.steps = {{.name = kBodyName, .node = node, .group = body}, std::move(exit)}};
  for (const auto& [name, output] : body->outputs) {
    outer.outputs[name].choices = {{output.choices[0].node, {"tasks", kBodyName, name}}};
  }
  return std::make_shared<Group>(std::move(outer));
}

std::shared_ptr<const Group> ReadGroup(const YamlNode& node, Library& library) {
  auto group = std::make_shared<Group>();
  for (const auto& entry : node.Get("tasks").entries()) {
    group->steps.push_back(ReadStep(entry, library));
  }
  if (group->steps.empty()) node.Get("tasks").Fail("there must be at least one task");
  if (const YamlNode* outputs = node.Find("outputs")) {
    for (const auto& [key, value] : outputs->entries()) {
      group->outputs[ReadPortName(key)] = ReadOutput(value);
    }
  }
  const YamlNode* exit = node.Find("on_exit");
  return exit != nullptr ? WithExit(group, *exit, library) : group;
}

}  // namespace

Definition ReadFlow(const YamlNode& node, Library& library) {
  node.AllowKeys({"name", "description", "parameters", "tasks", "outputs", "on_exit"});
  Definition flow = {.node = node};
  if (const YamlNode* name = node.Find("name")) flow.name = name->AsString();
  if (const YamlNode* text = node.Find("description"); text != nullptr && !text->is_null()) {
    flow.description = text->AsString();
  }
  if (const YamlNode* parameters = node.Find("parameters")) {
    for (const auto& entry : parameters->entries()) {
      flow.inputs[ReadPortName(entry.key)] = ReadParameter(entry);
    }
  }
  flow.group = ReadGroup(node, library);
  return flow;
}

}  // namespace joist::workflow
