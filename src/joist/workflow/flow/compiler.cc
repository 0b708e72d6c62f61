#include "joist/workflow/flow/compiler.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/workflow/flow/scope.h"
#include "joist/workflow/flow/spec_builder.h"
#include "joist/workflow/flow/v1_container.h"
#include "joist/workflow/spec/spec.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {
namespace {

constexpr std::size_t kMostComponents = 20'000;
constexpr std::size_t kLongestPipelineName = 128;
// For the tasks that turn a v1 component's values into files, and back.
constexpr const char* kHelperImage = "busybox:1.37";

Resolver ResolverFor(const Step& step, Scope& scope) {
  return [&](const Reference& reference, const YamlNode& at) {
    if (step.exit_of.empty() || reference != Reference{"status"})
      return scope.Resolve(reference, at);
    return Wire{{{"taskFinalStatus", {{"producerTask", step.exit_of}}}}, {.type = Type::kStatus}};
  };
}

Json WithPorts(const Ports& inputs, const Ports& outputs) {
  Json component = Json::object();
  if (!inputs.empty()) component["inputDefinitions"] = InputDefinitions(inputs);
  if (!outputs.empty()) component["outputDefinitions"] = OutputDefinitions(outputs);
  return component;
}

class Compiler {
 public:
  explicit Compiler(const std::string& name) : builder_(name) {}

  Document Compile(const std::shared_ptr<const Definition>& top) {
    Group alone = {.steps = {{.name = TaskName(top->name), .node = top->node, .component = top}}};
    for (const auto& [name, port] : top->inputs) {
      alone.steps[0].inputs[name] = {top->node, {top->node, {"parameters", name}}};
    }
    Ports outputs;
    Json root = NewScope(top->group ? *top->group : alone, nullptr, top->inputs)
                    .Finish(outputs, /*forward=*/!top->group);
    return builder_.Finish(std::move(root), top->description);
  }

 private:
  Scope NewScope(const Group& group, Scope* parent, Ports parameters = {}) {
    return {group, std::bind_front(&Compiler::BuildStep, this), parent, std::move(parameters)};
  }

  Built BuildStep(const Step& step, Scope& scope) {
    if (builder_.size() > kMostComponents)
      step.node.Fail("there are over " + CountOf(kMostComponents, "task"));
    Built built = step.for_each || step.when || step.group ? BuildDag(step, scope)
                  : step.import                            ? BuildImport(step, scope)
                                                           : BuildUse(step, scope);
    for (const YamlNode& name : step.after) scope.Follow(name, built.task);
    if (!step.exit_of.empty()) {
      AddDependency(step.exit_of, built.task);
      built.task["triggerPolicy"]["strategy"] = "ALL_UPSTREAM_TASKS_COMPLETED";
    }
    return built;
  }

  // A spec has loops and conditions only on DAGs, so each wraps what is left of the step in one.
  Built BuildDag(const Step& step, Scope& scope) {
    Step rest = step;
    rest.after.clear();
    step.for_each ? rest.for_each.reset() : rest.when.reset();
    const bool is_wrapper = !rest.group || rest.when;
    const Group wrapper = {.steps = {rest}};
    Scope inner = NewScope(is_wrapper ? wrapper : *step.group, &scope);

    Built built;
    if (step.for_each) {
      AddLoop(step, scope, inner, built.task);
    } else if (step.when) {
      std::map<std::string, Wire> wires;
      built.task["triggerPolicy"]["condition"] =
          CompileCondition(*step.when, step.when_node, ResolverFor(step, scope), wires);
      built.is_conditional = true;
      for (const auto& [name, wire] : wires) {
        wire.Attach(name, built.task);
        inner.AddInput(name, wire.port);
      }
    }
    Json component = inner.Finish(built.outputs, is_wrapper);
    inner.Supply(built.task);
    built.inputs = inner.inputs();
    if (step.for_each && !built.outputs.empty()) {
      for (auto& [name, port] : built.outputs) {
        port.is_list = port.is_artifact();
        if (!port.is_artifact()) port.type = Type::kList;
      }
      component["outputDefinitions"] = OutputDefinitions(built.outputs);
    }
    built.task["componentRef"]["name"] = builder_.AddDag(step.name, std::move(component));
    return built;
  }

  static void AddLoop(const Step& step, Scope& scope, Scope& inner, Json& task) {
    const Wire items = WireArgument(*step.for_each, {.type = Type::kList}, "for_each",
                                    ResolverFor(step, scope), task);
    if (!items.port.is_list && !Fits(items.port, {.type = Type::kList})) {
      step.for_each->node.Fail("for_each takes a list, not " + items.port.Describe());
    }
    const Json& constant = At(items.source, "runtimeValue", "constant");
    Port item = PortFor(constant);
    if (items.port.is_list)
      item = {.type = Type::kArtifact, .schema = items.port.schema, .label = items.port.label};
    inner.SetItem(step.item_name, item);

    Json& iterator = task[item.is_artifact() ? "artifactIterator" : "parameterIterator"];
    iterator["itemInput"] = ChannelName({step.item_name});
    if (!constant.is_null() && !task.contains("inputs")) {
      iterator["items"]["raw"] = JsonText(constant);
    } else {
      const Reference& from = step.for_each->reference;
      const bool has_name = !from.empty() && from != Reference{step.item_name};
      const std::string name = has_name ? ChannelName(from) : "pipelinechannel--Items";
      iterator["items"][item.is_artifact() ? "inputArtifact" : "inputParameter"] = name;
      items.Attach(name, task);
      inner.AddInput(name, item.is_artifact() ? items.port : Port{.type = Type::kList});
    }
    if (step.parallelism > 0) task["iteratorPolicy"]["parallelismLimit"] = step.parallelism;
  }

  // The importer of Kubeflow's own servers waits for no task, and reads only a constant or an input
  // of its DAG. Any other import gets a DAG of its own, which can do the rest.
  Built BuildImport(const Step& step, Scope& scope) {
    Built built = {.inputs = {{"uri", Port()}}, .outputs = {{"artifact", step.imported}}};
    const Wire uri = WireArgument(*step.import, {}, "import", ResolverFor(step, scope), built.task);
    if (!Fits(uri.port, {}))
      step.import->node.Fail("import takes a path or a URI, not " + uri.port.Describe());
    const bool is_constant = uri.source.contains("runtimeValue") && built.task.is_null();
    const bool is_input = uri.source.contains("componentInputParameter") && uri.source.size() == 1;
    uri.Attach("uri", built.task);
    Json& component = built.task["componentRef"]["name"];
    if ((is_constant || is_input) && step.after.empty()) {
      const Json importer = {{"artifactUri", is_constant ? uri.source["runtimeValue"]
                                                         : Json{{"runtimeParameter", "uri"}}},
                             {"typeSchema", ArtifactType(step.imported.schema)}};
      component = builder_.AddLeaf(step.name, WithPorts(built.inputs, built.outputs),
                                   {{"importer", importer}});
      return built;
    }
    const Group alone = {.steps = {{.name = step.name,
                                    .node = step.node,
                                    .import = Argument{step.node, {"parameters", "uri"}},
                                    .imported = step.imported}}};
    component = builder_.AddDag(
        step.name, NewScope(alone, nullptr, built.inputs).Finish(built.outputs, /*forward=*/true));
    return built;
  }

  // Adds a task that turns a parameter into an artifact with its text, or the reverse.
  Wire Converted(const Wire& wire, const Port& to, const std::string& name, Json task,
                 Scope& scope) {
    const Json command =
        to.is_artifact()
            ? Json{"sh", "-ec", R"(mkdir -p "${1%/*}"; printf %s "$0" >"$1")",
                   "{{$.inputs.parameters['data']}}", "{{$.outputs.artifacts['data'].path}}"}
            : Json{"sh", "-ec", R"(mkdir -p "${1%/*}"; cat "$0" >"$1")",
                   "{{$.inputs.artifacts['data'].path}}",
                   "{{$.outputs.parameters['data'].output_file}}"};
    const Port output = {.type = to.type};
    wire.Attach("data", task);
    task["cachingOptions"]["enableCache"] = true;
    task["componentRef"]["name"] =
        builder_.AddLeaf(name, WithPorts({{"data", {.type = wire.port.type}}}, {{"data", output}}),
                         {{"container", {{"image", kHelperImage}, {"command", command}}}});
    return Wire::FromOutput(scope.AddHelper(name, std::move(task)), "data", output);
  }

  // The value for one input, from the step or from a default. Nullopt when it has none.
  std::optional<Wire> WireInput(const Step& step, const std::string& name, Scope& scope,
                                Json& task) {
    const Port& port = step.component->inputs.at(name);
    const std::string what = Formatted("input \"{}\" of \"{}\"", name, step.name);
    const auto given = step.inputs.find(name);
    if (given == step.inputs.end()) {
      if (port.required())
        step.node.Fail(Formatted("{} is required", what), "give it " + port.Describe());
      if (port.type == Type::kStatus && !step.exit_of.empty()) {
        return ResolverFor(step, scope)({"status"}, step.node);
      }
      if (port.default_value.is_null()) return std::nullopt;
      return Wire::Constant(port.default_value, port);
    }
    const Argument& argument = given->second.argument;
    Wire wire = WireArgument(argument, port, what, ResolverFor(step, scope), task);
    if (Fits(wire.port, port)) return wire;
    const bool is_v1_value = step.component->container && !port.is_artifact() &&
                             wire.port.is_artifact() && !wire.port.is_list;
    if (is_v1_value &&
        (wire.port.label.empty() || absl::EqualsIgnoreCase(wire.port.label, port.label))) {
      return Converted(wire, port, TaskName(step.name + "-read-" + name), {}, scope);
    }
    argument.node.Fail(Formatted("{} takes {}, but {} is {}", what, port.Describe(),
                                 absl::StrJoin(argument.reference, "."), wire.port.Describe()),
                       port.is_artifact() && !wire.port.is_artifact()
                           ? "make an artifact of a file with a task such as {import: PATH}"
                           : "");
  }

  // A spec's placeholders cannot test a value, so the step becomes two, of which one runs.
  Built BuildBothWays(const Step& step, const std::string& name, Scope& scope) {
    const Argument& argument = step.inputs.at(name).argument;
    const Condition value = {.name = argument.reference};
    Condition truth = value;
    if (ResolverFor(step, scope)(argument.reference, argument.node).port.type == Type::kString) {
      truth = {.operation = "||"};
      for (const char* word : {"true", "True", "TRUE", "yes", "1"}) {
        truth.operands.push_back({.operation = "==", .operands = {value, {.literal = word}}});
      }
    }
    auto group = std::make_shared<Group>();
    for (const bool on : {true, false}) {
      Step& way = group->steps.emplace_back(step);
      way.name += TaskName(name).insert(0, on ? "-with-" : "-without-");
      way.after.clear();
      way.exit_of.clear();
      way.switches[name] = on;
      way.when = on ? truth : Condition{.operation = "!", .operands = {truth}};
      way.when_node = argument.node;
      for (const auto& [output, port] : step.component->outputs) {
        group->outputs[output].choices.push_back({step.node, {"tasks", way.name, output}});
        group->outputs[output].is_one_of = true;
      }
    }
    return BuildDag({.name = step.name, .node = step.node, .group = group}, scope);
  }

  Built BuildUse(const Step& step, Scope& scope) {
    const Definition& definition = *step.component;
    for (const std::string& name : definition.switches) {
      const auto given = step.inputs.find(name);
      if (given != step.inputs.end() && !given->second.argument.reference.empty() &&
          !step.switches.contains(name)) {
        return BuildBothWays(step, name, scope);
      }
    }
    Built built = {.outputs = definition.outputs};
    Ports& inputs = built.inputs = definition.inputs;
    ContainerUse use = {.switches = step.switches};
    for (const auto& [name, port] : definition.inputs) {
      Json embedded;
      const std::optional<Wire> wire = WireInput(step, name, scope, embedded);
      if (!wire) continue;
      Attach(*wire, name, embedded, built.task);
      if (wire->port.type == Type::kStatus)
        inputs[name] = {.type = Type::kStatus, .optional = true};
      const bool may_be_absent = wire->port.optional && wire->port.default_value.is_null();
      (may_be_absent && port.default_value.is_null() ? use.perhaps_present : use.present)
          .insert(name);
      const Json& constant = At(wire->source, "runtimeValue", "constant");
      use.switches.try_emplace(name, Convert(constant, Type::kBoolean).value_or(false) == true);
      if (step.inputs.contains(name) && step.inputs.at(name).argument.reference.size() == 3) {
        use.producer_ports[name] = step.inputs.at(name).argument.reference[2];
      }
      if (definition.read_as_files.contains(name)) {
        const Port& file = inputs[FilePortName(name)] = {.type = Type::kArtifact};
        Converted(*wire, file, TaskName(step.name + "-write-" + name), embedded, scope)
            .Attach(FilePortName(name), built.task);
      }
    }
    std::string key;
    if (definition.container) {
      key = builder_.AddLeaf(step.name, WithPorts(inputs, built.outputs),
                             {{"container", CompileContainer(definition, use)}});
    } else if (definition.compiled) {
      key = builder_.AddCompiled(step.name, *definition.compiled);
    } else {
      built.outputs.clear();
      key = builder_.AddDag(step.name,
                            NewScope(*definition.group, nullptr, inputs).Finish(built.outputs));
    }
    built.task["componentRef"]["name"] = key;
    ApplyOptions(step, builder_.container(key), built.task);
    return built;
  }

  // Attaches a wire, with the inputs in `embedded` that its text refers to.
  static void Attach(const Wire& wire, const std::string& name, const Json& embedded, Json& task) {
    wire.Attach(name, task);
    for (const auto& [channel, source] : At(embedded, "inputs", "parameters").items()) {
      Wire{source, {}}.Attach(channel, task);
    }
  }

  static void ApplyOptions(const Step& step, Json* container, Json& task) {
    if (!step.retry.is_null()) task["retryPolicy"] = step.retry;
    if (container == nullptr) {
      if (!step.resources.is_null() || !step.environment.empty() ||
          (!step.cache && step.exit_of.empty())) {
        step.node.Fail("resources, env and cache apply to a container, and this is a pipeline",
                       "set them on the tasks within it");
      }
      return;
    }
    task["cachingOptions"] = step.cache ? Json{{"enableCache", true}} : Json::object();
    if (!step.resources.empty()) (*container)["resources"].update(step.resources);
    std::map<std::string, std::string> environment = step.environment;
    for (const Json& variable : At(*container, "env")) {
      environment.try_emplace(Text(At(variable, "name")), Text(At(variable, "value")));
    }
    container->erase("env");
    for (const auto& [name, value] : environment) {
      (*container)["env"].push_back({{"name", name}, {"value", value}});
    }
  }

  SpecBuilder builder_;
};

// kfp reads JSON as YAML 1.1, where 1e-05 is text and 1.0e-05 a number.
std::string SpecText(const Json& json) {
  std::vector<std::string> lines = absl::StrSplit(JsonText(json, /*indent=*/true), '\n');
  for (std::string& line : lines) {
    const std::size_t value = line.rfind(' ') + 1;
    const std::size_t mark = line.find_first_not_of("-0123456789", value);
    if (mark > value && mark < line.size() && line[mark] == 'e' &&
        !line.substr(value).contains('"')) {
      line.insert(mark, ".0");
    }
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

Document LoadPipeline(const std::string& file) {
  File read = ReadWorkflowFile(file);
  if (read.compiled) return std::move(*read.compiled);
  Library library;
  const std::shared_ptr<const Definition> top = library.Read(read.source, file);
  const std::string name = TaskName(top->name);
  if (name.empty() || name.size() > kLongestPipelineName) {
    top->node.Fail(
        Formatted("the name needs 1 to {} ASCII letters or digits", kLongestPipelineName));
  }
  return Compiler(name).Compile(top);
}

void Compile(const std::string& file, const std::string& output, const Print& print) {
  const Document document = LoadPipeline(file);
  ReadSpec(document.spec, file);
  std::string text = SpecText(document.spec);
  if (!document.platform.is_null()) {
    if (output.ends_with(".json")) {
      throw UsageError("this pipeline has Kubernetes settings, which need a second YAML document",
                       {.help = "give the output a name that ends in .yaml"});
    }
    text += "\n---\n" + SpecText(document.platform);
  }
  if (output.empty()) return print(text);
  if (storage::CanonicalPath(output) == storage::CanonicalPath(file)) {
    throw UsageError("the output would replace " + file);
  }
  storage::FileSystemFor(output).MakeFolders(storage::ParentPath(output));
  storage::FileSystemFor(output).Publish(output, text + "\n");
}

}  // namespace joist::workflow
