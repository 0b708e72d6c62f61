#include "joist/workflow/flow/wiring.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ranges>

#include "joist/base/format.h"
#include "joist/storage/rest_client.h"

namespace joist::workflow {
namespace {

// Replaces each ${{ ... }} in the strings of `value` with the spec's placeholder.
void Embed(Json& value, const YamlNode& at, const Resolver& resolve, Json& task) {
  if (value.is_structured()) {
    for (Json& item : value) Embed(item, at, resolve, task);
  }
  if (!value.is_string()) return;
  const std::string text = value;
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = text.find("${{", done)) != std::string::npos;) {
    const std::size_t end = text.find("}}", start);
    if (end == std::string::npos)
      at.Fail("a ${{ is not closed", "write ${{ '${{' }} for the text itself");
    const Condition inner = ParseAt(std::string_view(text).substr(start + 3, end - start - 3), at);
    if (!inner.operation.empty()) at.Fail("only a name can stand in ${{ }}");
    result.append(text, done, start - done);
    done = end + 2;
    if (inner.name.empty()) {
      result += Text(inner.literal);
      continue;
    }
    const Wire wire = resolve(inner.name, at);
    if (wire.port.is_artifact()) at.Fail("an artifact cannot be part of a text, a list or a map");
    wire.Attach(ChannelName(inner.name), task);
    result += Formatted("{{{{$.inputs.parameters['{}']}}}}", ChannelName(inner.name));
  }
  value = result.append(text, done);
}

struct Cel {
  std::string text;
  Type type;

  bool is_number() const { return type == Type::kInteger || type == Type::kFloat; }
};

class CelWriter {
 public:
  CelWriter(const YamlNode& at, const Resolver& resolve, std::map<std::string, Wire>& wires)
      : at_(at), resolve_(resolve), wires_(wires) {}

  std::string Truth(const Condition& condition) const {
    const Cel cel = Write(condition);
    if (cel.type != Type::kBoolean && cel.type != Type::kAny) {
      at_.Fail(Formatted("a condition must be true or false, not {}", Describe(cel)),
               "compare the value with something");
    }
    return cel.type == Type::kAny ? "(string(" + cel.text + ") == \"true\")" : cel.text;
  }

 private:
  static std::string Describe(const Cel& cel) { return Port{.type = cel.type}.Describe(); }

  Cel Write(const Condition& condition) const {
    const std::string& operation = condition.operation;
    if (!condition.name.empty()) return Named(condition.name);
    if (operation.empty()) {
      const Json& value = condition.literal;
      return {JsonText(value), value.is_boolean()        ? Type::kBoolean
                               : value.is_number_float() ? Type::kFloat
                               : value.is_number()       ? Type::kInteger
                                                         : Type::kString};
    }
    if (operation == "!") return {"!(" + Truth(condition.operands[0]) + ")", Type::kBoolean};
    if (operation == "&&" || operation == "||") {
      std::vector<std::string> parts;
      parts.reserve(condition.operands.size());
      for (const Condition& operand : condition.operands) parts.push_back(Truth(operand));
      return {"(" + absl::StrJoin(parts, " " + operation + " ") + ")", Type::kBoolean};
    }
    if (condition.operands.size() == 1) {
      return {operation + "(" + Write(condition.operands[0]).text + ")",
              PortOfType(operation).type};
    }
    return Compare(operation, Write(condition.operands[0]), Write(condition.operands[1]));
  }

  Cel Named(const Reference& name) const {
    const Wire wire = resolve_(name, at_);
    const Port& port = (wires_[ChannelName(name)] = wire).port;
    if (port.is_artifact() || port.type == Type::kList || port.type == Type::kDict) {
      at_.Fail(Formatted("{} is {}, which a condition cannot use", absl::StrJoin(name, "."),
                         port.Describe()));
    }
    const std::string text = Formatted("inputs.parameter_values['{}']", ChannelName(name));
    return {port.type == Type::kInteger ? "int(" + text + ")" : text, port.type};
  }

  Cel Compare(const std::string& operation, Cel left, Cel right) const {
    const bool is_open = left.type == Type::kAny || right.type == Type::kAny;
    if (left.type != right.type && !is_open && !(left.is_number() && right.is_number())) {
      at_.Fail(Formatted("this compares {} with {}", Describe(left), Describe(right)));
    }
    // CEL compares only numbers of one kind, and those in a spec are doubles. A value of no known
    // type may have become text on its way.
    if (left.type != right.type) {
      const bool as_numbers = left.is_number() || right.is_number();
      for (Cel* side : {&left, &right}) {
        if (side->type == (as_numbers ? Type::kFloat : Type::kString)) continue;
        side->text = (as_numbers ? "double(" : "string(") + side->text + ")";
      }
    }
    return {Formatted("({} {} {})", left.text, operation, right.text), Type::kBoolean};
  }

  const YamlNode& at_;
  const Resolver& resolve_;
  std::map<std::string, Wire>& wires_;
};

}  // namespace

Wire Wire::Constant(Json value, Port port) {
  port.optional = false;
  return {{{"runtimeValue", {{"constant", std::move(value)}}}}, std::move(port)};
}

Wire Wire::FromInput(const std::string& name, const Port& port) {
  return {{{port.is_artifact() ? "componentInputArtifact" : "componentInputParameter", name}},
          port};
}

Wire Wire::FromOutput(const std::string& task, const std::string& name, const Port& port) {
  const bool is_artifact = port.is_artifact();
  return {{{is_artifact ? "taskOutputArtifact" : "taskOutputParameter",
            {{"producerTask", task},
             {is_artifact ? "outputArtifactKey" : "outputParameterKey", name}}}},
          port};
}

void Wire::Attach(const std::string& name, Json& task) const {
  task["inputs"][port.is_artifact() ? "artifacts" : "parameters"][name] = source;
  for (const Json& origin : source) {
    if (origin.contains("producerTask")) AddDependency(origin["producerTask"], task);
  }
}

std::size_t SizeWithoutFields(const Reference& reference) {
  return reference[0] == "tasks" ? 3 : reference[0] == "parameters" ? 2 : 1;
}

// Parameters and outputs are named as the SDK names them, because kfp.local goes by the name. No
// task's name has a capital, which keeps the others apart from those.
std::string ChannelName(const Reference& reference) {
  const std::size_t size = SizeWithoutFields(reference);
  std::string name = reference.at(size - 1);
  std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '_');
  if (size != 2) name = Formatted("{}-{}", size == 3 ? reference[1] : "Item", name);
  for (const std::string& field : std::views::drop(reference, size)) {
    name += "-Field-" + storage::UrlEncode(field);
  }
  return "pipelinechannel--" + name;
}

void AddDependency(const std::string& earlier, Json& task) {
  Json& list = task["dependentTasks"];
  if (!std::ranges::contains(list, Json(earlier))) list.push_back(earlier);
}

Port PortFor(const Json& values) {
  const auto all = [&](auto test) { return !values.empty() && std::ranges::all_of(values, test); };
  const Type type = all(&Json::is_string)           ? Type::kString
                    : all(&Json::is_number_integer) ? Type::kInteger
                    : all(&Json::is_number)         ? Type::kFloat
                    : all(&Json::is_boolean)        ? Type::kBoolean
                    : all(&Json::is_object)         ? Type::kDict
                    : all(&Json::is_array)          ? Type::kList
                                                    : Type::kAny;
  return {.type = type, .known_values = values};
}

bool Fits(const Port& from, const Port& to) {
  if (from.is_artifact() != to.is_artifact()) return false;
  if (from.is_artifact()) {
    return from.is_list == to.is_list &&
           (from.label.empty() || to.label.empty() || absl::EqualsIgnoreCase(from.label, to.label));
  }
  return from.type == to.type || from.type == Type::kAny ||
         (from.type == Type::kInteger && to.type == Type::kFloat) ||
         (from.type == Type::kStatus && (to.type == Type::kString || to.type == Type::kDict));
}

Wire WireArgument(const Argument& argument, const Port& port, std::string_view what,
                  const Resolver& resolve, Json& task) {
  if (!argument.reference.empty()) return resolve(argument.reference, argument.node);
  Json value = ReadConstant(argument.node, port, what);
  Embed(value, argument.node, resolve, task);
  return Wire::Constant(std::move(value), port);
}

std::string CompileCondition(const Condition& condition, const YamlNode& at,
                             const Resolver& resolve, std::map<std::string, Wire>& wires) {
  return CelWriter(at, resolve, wires).Truth(condition);
}

}  // namespace joist::workflow
