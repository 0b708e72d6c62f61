#include "joist/base/format.h"
#include "joist/workflow/flow/flow.h"
#include "joist/workflow/flow/v1_container.h"

namespace joist::workflow {
namespace {

// Keeps a default as it was written, because an input's use may still change its type.
Ports ReadV1Ports(const YamlNode* list, std::map<std::string, YamlNode>& defaults) {
  Ports ports;
  for (const YamlNode& node : list != nullptr ? list->items() : std::span<const YamlNode>()) {
    node.AllowKeys({"name", "type", "description", "default", "optional", "annotations"});
    const auto find = [&](const char* key) {
      const YamlNode* value = node.Find(key);
      return value != nullptr && !value->is_null() ? value : nullptr;
    };
    std::string type;
    if (const YamlNode* written = find("type")) {
      // A type with properties is a map from its name.
      const bool has_properties = written->is_map() && !written->entries().empty();
      type = has_properties ? written->entries()[0].name() : written->AsString();
    }
    Port port = PortOfType(type);
    if (const YamlNode* text = find("description")) port.description = text->AsString();
    if (const YamlNode* optional = find("optional")) port.optional = optional->AsBool();
    port.optional |= port.type == Type::kStatus;
    const std::string name = PortName(node.Get("name").AsString());
    if (name.empty() || !ports.emplace(name, std::move(port)).second) {
      node.Get("name").Fail("this name is taken, or has no letter or digit");
    }
    if (const YamlNode* value = find("default")) defaults[name] = *value;
  }
  return ports;
}

Argument ReadGraphArgument(const YamlNode& node) {
  if (!node.is_map()) return {.node = node};
  node.AllowKeys({"graphInput", "taskOutput"});
  if (const YamlNode* input = node.Find("graphInput")) {
    return {node, {"parameters", input->Get("inputName").AsString()}};
  }
  const YamlNode& output = node.Get("taskOutput");
  return {
      node,
      {"tasks", TaskName(output.Get("taskId").AsString()), output.Get("outputName").AsString()}};
}

Condition ReadPredicate(const YamlNode& node) {
  if (!node.is_map()) return {.literal = ToJson(node)};
  if (node.entries().size() != 1) node.Fail("a predicate has one operator");
  const auto& [key, operands] = node.entries()[0];
  key.Choose("operator",
             {"graphInput", "taskOutput", "not", "and", "or", "==", "!=", "<", "<=", ">", ">="});
  const std::string& word = key.AsString();
  if (word == "graphInput" || word == "taskOutput")
    return {.name = ReadGraphArgument(node).reference};
  if (word == "not") return {.operation = "!", .operands = {ReadPredicate(operands)}};
  return {.operation = word == "and"  ? "&&"
                       : word == "or" ? "||"
                                      : word,
          .operands = {ReadPredicate(operands.Get("op1")), ReadPredicate(operands.Get("op2"))}};
}

Step ReadGraphTask(const YamlNode::Entry& entry, Library& library) {
  const YamlNode& node = entry.value;
  node.AllowKeys({"componentRef", "arguments", "isEnabled", "executionOptions", "annotations"});
  Step step = {.name = TaskName(entry.name()), .node = entry.key};
  const YamlNode& reference = node.Get("componentRef");
  const YamlNode* spec = reference.Find("spec");
  step.component = spec != nullptr
                       ? library.ReadInline(*spec)
                       : library.Load(reference.Get("url").AsString(), reference.Get("url"));
  if (const YamlNode* arguments = node.Find("arguments")) {
    for (const auto& [key, value] : arguments->entries()) {
      step.inputs[FindPort(step.component->inputs, key.AsString(), "input", key)] = {
          key, ReadGraphArgument(value)};
    }
  }
  if (const YamlNode* enabled = node.Find("isEnabled")) {
    step.when = ReadPredicate(*enabled);
    step.when_node = *enabled;
  }
  if (const YamlNode* written = node.Find("executionOptions")) {
    const Json options = ToJson(*written);
    if (const Json& count = At(options, "retryStrategy", "maxRetries"); !count.is_null()) {
      step.retry = {{"maxRetryCount", count}};
    }
    // The spec has no age for a cached result, so any limit on it means a new run.
    step.cache = At(options, "cachingStrategy", "maxCacheStaleness").is_null();
  }
  return step;
}

std::shared_ptr<const Group> ReadGraph(const YamlNode& node, Library& library) {
  node.AllowKeys({"tasks", "outputValues"});
  auto group = std::make_shared<Group>();
  for (const auto& entry : node.Get("tasks").entries()) {
    group->steps.push_back(ReadGraphTask(entry, library));
  }
  if (const YamlNode* outputs = node.Find("outputValues")) {
    for (const auto& entry : outputs->entries()) {
      group->outputs[PortName(entry.name())].choices = {ReadGraphArgument(entry.value)};
    }
  }
  return group;
}

}  // namespace

Definition ReadV1Component(const YamlNode& node, Library& library) {
  node.AllowKeys(
      {"name", "description", "metadata", "version", "inputs", "outputs", "implementation"});
  Definition component = {.node = node};
  if (const YamlNode* name = node.Find("name")) component.name = name->AsString();
  if (const YamlNode* text = node.Find("description"); text != nullptr && !text->is_null()) {
    component.description = text->AsString();
  }
  std::map<std::string, YamlNode> defaults;
  std::map<std::string, YamlNode> unused;
  component.inputs = ReadV1Ports(node.Find("inputs"), defaults);
  component.outputs = ReadV1Ports(node.Find("outputs"), unused);
  // Only a parameter can have a default.
  for (const auto& [name, value] : defaults) {
    if (component.inputs[name].is_artifact()) component.inputs[name].type = Type::kString;
  }

  const YamlNode& implementation = node.Get("implementation");
  implementation.AllowKeys({"container", "graph"});
  if (const YamlNode* graph = implementation.Find("graph")) {
    component.group = ReadGraph(*graph, library);
  } else {
    component.container = implementation.Get("container");
    StudyContainer(component);
  }
  for (const auto& [name, value] : defaults) {
    Port& port = component.inputs[name];
    port.default_value = ReadConstant(value, port, Formatted("input \"{}\"", name));
  }
  return component;
}

}  // namespace joist::workflow
