#include "joist/workflow/spec/port.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <array>
#include <cmath>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist::workflow {
namespace {

struct TypeNames {
  Type type;
  std::string_view in_spec;
  std::string_view described;
  std::string_view in_components;
};

// In the order of Type.
constexpr std::array<TypeNames, 9> kTypes = {{
    {Type::kString, "STRING", "a String", "string str text"},
    {Type::kInteger, "NUMBER_INTEGER", "an Integer", "integer int"},
    {Type::kFloat, "NUMBER_DOUBLE", "a Float", "float double"},
    {Type::kBoolean, "BOOLEAN", "a Boolean", "boolean bool"},
    {Type::kList, "LIST", "a List", "list jsonarray"},
    {Type::kDict, "STRUCT", "a Dict", "dict jsonobject"},
    {Type::kStatus, "TASK_FINAL_STATUS", "a final status", "pipelinetaskfinalstatus"},
    {Type::kConfig, "TASK_CONFIG", "a task configuration", "taskconfig"},
    {Type::kAny, "STRING", "a parameter", ""},
}};

constexpr std::array<std::string_view, 7> kArtifactTypes = {
    "Dataset", "Model",   "Metrics", "ClassificationMetrics", "SlicedClassificationMetrics",
    "HTML",    "Markdown"};

const TypeNames& NamesOf(Type type) { return kTypes.at(static_cast<std::size_t>(type)); }

Type TypeInSpec(const std::string& name) {
  for (const TypeNames& names : kTypes) {
    if (names.in_spec == name) return names.type;
  }
  throw UsageError(Formatted("\"{}\" is no parameterType", name));
}

bool IsWhole(const Json& number) {
  constexpr double kLargestExact = 9007199254740992.0;
  const double value = number;
  return value == std::trunc(value) && std::abs(value) <= kLargestExact;
}

bool IsUtf8(const Json& text) { return ParseJson(JsonText(text)) == std::optional(text); }

std::optional<Json> Some(Json value) {
  return std::optional<Json>(std::in_place, std::move(value));
}

}  // namespace

std::string Port::Describe() const {
  if (!is_artifact()) return std::string(NamesOf(type).described);
  const std::string kind = label.empty() ? "" : " of type " + label;
  return (is_list ? "a list of artifacts" : "an artifact") + kind;
}

Port PortOfType(std::string_view name) {
  // Python's spellings, such as typing.List[int], have the type of their outer name.
  std::string lower = absl::AsciiStrToLower(name.substr(0, name.find('[')));
  if (lower.starts_with("typing.")) lower.erase(0, lower.find('.') + 1);
  for (const TypeNames& names : kTypes) {
    for (const std::string_view known :
         absl::StrSplit(names.in_components, ' ', absl::SkipEmpty())) {
      if (known == lower) return {.type = names.type};
    }
  }
  Port port = {.type = Type::kArtifact};
  if (name.starts_with("system.")) name.remove_prefix(name.find('.') + 1);
  if (!absl::EqualsIgnoreCase(name, "Artifact")) port.label = name;
  if (name.starts_with("google.")) port.schema = name;
  for (const std::string_view known : kArtifactTypes) {
    if (absl::EqualsIgnoreCase(known, name)) port.schema = Formatted("system.{}", known);
  }
  return port;
}

Ports ReadPorts(const Json& definitions) {
  Ports ports;
  for (const std::string_view kind : {"parameters", "artifacts"}) {
    for (const auto& [name, definition] : At(definitions, kind).items()) {
      Port& port = ports[name];
      if (kind == "parameters") {
        port.type = TypeInSpec(Text(At(definition, "parameterType")));
        port.default_value = WithWholeNumbers(At(definition, "defaultValue"));
        port.choices = At(definition, "literals");
      } else {
        const std::string schema = Text(At(definition, "artifactType", "schemaTitle"));
        port.type = Type::kArtifact;
        port.label = PortOfType(schema).label;
        if (!schema.empty()) port.schema = schema;
        port.is_list = At(definition, "isArtifactList") == true;
      }
      port.optional = At(definition, "isOptional") == true || port.type == Type::kConfig;
      port.description = Text(At(definition, "description"));
    }
  }
  return ports;
}

Json ArtifactType(const std::string& schema) {
  return {{"schemaTitle", schema}, {"schemaVersion", "0.0.1"}};
}

Json OutputDefinitions(const Ports& ports) {
  Json definitions = Json::object();
  for (const auto& [name, port] : ports) {
    Json& definition = definitions[port.is_artifact() ? "artifacts" : "parameters"][name];
    if (port.is_artifact()) {
      definition["artifactType"] = ArtifactType(port.schema);
      if (port.is_list) definition["isArtifactList"] = true;
    } else {
      definition["parameterType"] = NamesOf(port.type).in_spec;
    }
    if (!port.description.empty()) definition["description"] = port.description;
  }
  return definitions;
}

Json InputDefinitions(const Ports& ports) {
  Json definitions = OutputDefinitions(ports);
  for (const auto& [name, port] : ports) {
    Json& definition = definitions[port.is_artifact() ? "artifacts" : "parameters"][name];
    if (!port.required()) definition["isOptional"] = true;
    if (!port.default_value.is_null()) definition["defaultValue"] = port.default_value;
    if (!port.choices.is_null()) definition["literals"] = port.choices;
  }
  return definitions;
}

std::optional<Json> ParseValue(std::string_view text, Type type) {
  if (type == Type::kString || type == Type::kAny) {
    return IsUtf8(text) ? Some(text) : std::nullopt;
  }
  if (bool truth = false; type == Type::kBoolean) {
    return absl::SimpleAtob(absl::StripAsciiWhitespace(text), &truth) ? Some(truth) : std::nullopt;
  }
  if (std::int64_t whole = 0; type == Type::kInteger && absl::SimpleAtoi(text, &whole)) {
    return Some(whole);
  }
  if (double number = 0; absl::SimpleAtod(text, &number) && std::isfinite(number)) {
    return Convert(number, type);
  }
  const std::optional<Json> value = ParseJson(text);
  return value && !value->is_string() ? Convert(*value, type) : std::nullopt;
}

std::optional<Json> Convert(const Json& value, Type type) {
  if (type == Type::kAny) return Some(value);
  if (type == Type::kString) return Some(Text(value));
  if (value.is_string()) return ParseValue(value.get_ref<const std::string&>(), type);
  switch (type) {
    case Type::kInteger:
      if (value.is_number_integer()) return Some(value);
      return value.is_number() && IsWhole(value) ? Some(value.get<std::int64_t>()) : std::nullopt;
    case Type::kFloat:
      return value.is_number() ? Some(value.get<double>()) : std::nullopt;
    case Type::kBoolean:
      return value.is_boolean() ? Some(value) : std::nullopt;
    case Type::kList:
      return value.is_array() ? Some(value) : std::nullopt;
    default:
      return value.is_object() ? Some(value) : std::nullopt;
  }
}

Json WithWholeNumbers(Json value) {
  if (value.is_number_float() && IsWhole(value)) return value.get<std::int64_t>();
  if (value.is_structured()) {
    for (Json& item : value) item = WithWholeNumbers(std::move(item));
  }
  return value;
}

}  // namespace joist::workflow
