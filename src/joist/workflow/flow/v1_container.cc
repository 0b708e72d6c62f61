#include "joist/workflow/flow/v1_container.h"

#include <algorithm>

#include "joist/base/format.h"

namespace joist::workflow {
namespace {

// Runs the command that follows its two arguments, then copies a file from the first to the second.
constexpr const char* kCopyAfter =
    R"(from=$0 to=$1; shift; "$@" && mkdir -p "${to%/*}" && cp -R "$from" "$to")";

// The kind and the operand of a placeholder.
const YamlNode::Entry& Placeholder(const YamlNode& node) {
  if (node.entries().size() != 1) node.Fail("a placeholder has one key, such as inputValue");
  node.AllowKeys({"inputValue", "inputPath", "inputUri", "inputMetadata", "inputOutputPortName",
                  "outputPath", "outputUri", "outputMetadata", "executorInput", "concat", "if",
                  "isPresent"});
  return node.entries()[0];
}

std::string InputOf(const Definition& component, const YamlNode& name) {
  return FindPort(component.inputs, name.AsString(), "input", name);
}

class Study {
 public:
  explicit Study(Definition& component) : component_(component) {}

  void Visit(const YamlNode& node) {
    if (node.is_list()) {
      for (const YamlNode& item : node.items()) Visit(item);
    }
    if (!node.is_map()) return;
    const auto& [key, operand] = Placeholder(node);
    const std::string& kind = key.AsString();
    if (kind == "concat") {
      Visit(operand);
    } else if (kind == "if") {
      operand.AllowKeys({"cond", "then", "else"});
      for (const auto& part : operand.entries()) Visit(part.value);
      const YamlNode& condition = operand.Get("cond");
      if (const YamlNode* name = condition.is_map() ? condition.Find("inputValue") : nullptr) {
        component_.switches.insert(InputOf(component_, *name));
      }
    } else if (kind == "inputValue") {
      component_.inputs[InputOf(component_, operand)].type = ValueType(operand);
    } else if (kind == "inputPath" || kind == "inputUri" || kind == "inputMetadata") {
      as_files_.insert(InputOf(component_, operand));
    }
  }

  void Finish() {
    for (const std::string& name : as_files_) {
      if (!component_.inputs[name].is_artifact()) component_.read_as_files.insert(name);
    }
  }

 private:
  Type ValueType(const YamlNode& name) const {
    const Port& port = component_.inputs[InputOf(component_, name)];
    return port.is_artifact() ? Type::kString : port.type;
  }

  Definition& component_;
  std::set<std::string> as_files_;
};

// Each part of a command becomes a list of strings and of the spec's IfPresent and Concat objects.
class Writer {
 public:
  Writer(const Definition& component, const ContainerUse& use) : component_(component), use_(use) {}

  Json Arguments(const YamlNode* node) const {
    Json arguments = node != nullptr && !node->is_null() ? Parts(*node) : Json::array();
    for (Json& argument : arguments) {
      // With the space that kfp looks for.
      if (argument.is_object()) {
        argument = Formatted("{{\"{}\": {}}}", argument.begin().key(), JsonText(argument.front()));
      }
    }
    return arguments;
  }

  std::string Output(const YamlNode& name_node, std::string_view field) const {
    const std::string name =
        FindPort(component_.outputs, name_node.AsString(), "output", name_node);
    return component_.outputs.at(name).is_artifact()
               ? Formatted("{{{{$.outputs.artifacts['{}'].{}}}}}", name, field)
               : Formatted("{{{{$.outputs.parameters['{}'].output_file}}}}", name);
  }

 private:
  static Json One(Json part) { return Json::array({std::move(part)}); }

  Json Parts(const YamlNode& node) const {
    if (node.is_list()) {
      Json parts = Json::array();
      for (const YamlNode& item : node.items()) {
        for (Json& part : Parts(item)) parts.push_back(std::move(part));
      }
      return parts;
    }
    if (!node.is_map()) return One(node.AsString());
    const auto& [key, operand] = Placeholder(node);
    const std::string& kind = key.AsString();
    if (kind == "concat") return Concat(Parts(operand));
    if (kind == "if") return If(operand);
    if (kind == "executorInput") return One("{{$}}");
    if (kind == "outputMetadata") return One("{{$.outputs.output_file}}");
    if (kind.starts_with("output"))
      return One(Output(operand, kind == "outputUri" ? "uri" : "path"));
    if (kind == "isPresent") key.Fail("isPresent belongs under the cond of an if");
    const std::string name = InputOf(component_, operand);
    return IfPresent(name, One(Input(kind, name, operand)), Json::array());
  }

  std::string Input(const std::string& kind, const std::string& name, const YamlNode& at) const {
    if (kind == "inputValue") return Formatted("{{{{$.inputs.parameters['{}']}}}}", name);
    if (kind == "inputOutputPortName") {
      if (use_.producer_ports.contains(name)) return use_.producer_ports.at(name);
      if (use_.present.contains(name)) at.Fail("this input must come from a task's output");
      return "";
    }
    return Formatted("{{{{$.inputs.artifacts['{}'].{}}}}}",
                     component_.read_as_files.contains(name) ? FilePortName(name) : name,
                     kind == "inputPath"  ? "path"
                     : kind == "inputUri" ? "uri"
                                          : "metadata");
  }

  // Kubeflow's own servers know IfPresent only as a whole argument, and no Concat. So the text
  // around a single choice moves into its branches.
  static Json Concat(Json parts) {
    const auto choices = std::ranges::count_if(parts, &Json::is_object);
    if (choices == 0) {
      std::string joined;
      for (const Json& part : parts) joined += Text(part);
      return One(joined);
    }
    const auto at = std::ranges::find_if(parts, &Json::is_object);
    if (choices > 1 || !at->contains("IfPresent")) return One({{"Concat", parts}});
    Json choice = *at;
    for (const char* key : {"Then", "Else"}) {
      const Json& branch = At(choice, "IfPresent", key);
      Json whole = parts;
      const auto place = whole.erase(whole.begin() + (at - parts.begin()));
      if (!branch.is_null()) {
        const Json inserted = branch.is_array() ? branch : One(branch);
        whole.insert(place, inserted.begin(), inserted.end());
      }
      choice["IfPresent"][key] = Concat(std::move(whole))[0];
    }
    return One(std::move(choice));
  }

  // The parts where it is known whether an input is there.
  Json PartsIf(const std::string& name, bool is_present, const YamlNode* node) const {
    if (node == nullptr || node->is_null()) return Json::array();
    ContainerUse use = use_;
    if (use.perhaps_present.erase(name) > 0 && is_present) use.present.insert(name);
    return Writer(component_, use).Parts(*node);
  }

  Json If(const YamlNode& node) const {
    const YamlNode& condition = node.Get("cond");
    const YamlNode* tested = condition.is_map() ? condition.Find("isPresent") : nullptr;
    const std::string settled = tested != nullptr ? InputOf(component_, *tested) : "";
    Json then = PartsIf(settled, true, &node.Get("then"));
    Json otherwise = PartsIf(settled, false, node.Find("else"));
    if (!condition.is_map()) {
      return ReadConstant(condition, {.type = Type::kBoolean}, "cond") == true ? then : otherwise;
    }
    condition.AllowKeys({"isPresent", "inputValue"});
    const auto& [key, operand] = Placeholder(condition);
    const std::string name = InputOf(component_, operand);
    if (key.AsString() == "isPresent") return IfPresent(name, then, otherwise);
    return use_.switches.contains(name) && use_.switches.at(name) ? then : otherwise;
  }

  Json IfPresent(const std::string& name, const Json& then, const Json& otherwise) const {
    if (!use_.perhaps_present.contains(name)) return use_.present.contains(name) ? then : otherwise;
    const auto branch = [](const Json& parts) { return parts.size() == 1 ? parts[0] : parts; };
    Json choice = {{"InputName", name}, {"Then", branch(then)}};
    if (!otherwise.empty()) choice["Else"] = branch(otherwise);
    return One({{"IfPresent", std::move(choice)}});
  }

  const Definition& component_;
  const ContainerUse& use_;
};

}  // namespace

std::string FilePortName(const std::string& parameter) { return parameter + "_as_file"; }

void StudyContainer(Definition& component) {
  const YamlNode& container = *component.container;
  container.AllowKeys({"image", "command", "args", "env", "fileOutputs"});
  Study study(component);
  for (const char* key : {"command", "args"}) {
    if (const YamlNode* list = container.Find(key)) study.Visit(*list);
  }
  study.Finish();
}

Json CompileContainer(const Definition& component, const ContainerUse& use) {
  const YamlNode& node = *component.container;
  const Writer writer(component, use);
  Json command = writer.Arguments(node.Find("command"));
  if (const YamlNode* files = node.Find("fileOutputs")) {
    for (const auto& [name, path] : files->entries()) {
      if (command.empty()) name.Fail("fileOutputs needs a command", "or use outputPath");
      command.insert(command.begin(),
                     {"sh", "-c", kCopyAfter, path.AsString(), writer.Output(name, "path")});
    }
  }
  Json container = {{"image", node.Get("image").AsString()}};
  if (!command.empty()) container["command"] = std::move(command);
  if (Json args = writer.Arguments(node.Find("args")); !args.empty())
    container["args"] = std::move(args);
  if (const YamlNode* environment = node.Find("env")) {
    for (const auto& variable : environment->entries()) {
      container["env"].push_back({{"name", variable.name()}, {"value", variable.value.AsString()}});
    }
  }
  return container;
}

}  // namespace joist::workflow
