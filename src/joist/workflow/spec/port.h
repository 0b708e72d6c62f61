#pragma once

// The inputs and outputs of components, and the values that they take.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "joist/workflow/spec/json.h"

namespace joist::workflow {

enum class Type {
  kString,
  kInteger,
  kFloat,
  kBoolean,
  kList,
  kDict,
  kStatus,
  kConfig,
  kAny,  // A parameter whose type shows only at run time, such as a loop's item.
  kArtifact,
};

struct Port {
  Type type = Type::kString;
  bool optional = false;
  Json default_value;
  Json choices;       // If a list, the only values allowed.
  Json known_values;  // If a list, all that a flow's loop gives it. Not part of a spec.
  std::string description;
  // Of an artifact:
  std::string schema = "system.Artifact";
  bool is_list = false;
  // The type's name where the spec cannot hold it, such as "CSV". Empty for any artifact.
  std::string label;

  bool is_artifact() const { return type == Type::kArtifact; }
  bool required() const { return !optional && default_value.is_null(); }
  // For messages: "an Integer", "a list of Dataset artifacts".
  std::string Describe() const;
};

using Ports = std::map<std::string, Port>;

// The port for a type's name in a component.yaml or a flow. An unknown name is an artifact's.
Port PortOfType(std::string_view name);

// From and to the inputDefinitions or outputDefinitions of a spec.
Ports ReadPorts(const Json& definitions);
Json InputDefinitions(const Ports& ports);
Json OutputDefinitions(const Ports& ports);
Json ArtifactType(const std::string& schema);

// The value of this type that `text` spells: itself for a String, and else JSON. Nullopt if none.
std::optional<Json> ParseValue(std::string_view text, Type type);
// `value` as this type: a whole number for an Integer, text read or written as needed.
std::optional<Json> Convert(const Json& value, Type type);
// Turns 3.0 into 3 throughout, because a spec holds every number as a double.
Json WithWholeNumbers(Json value);

}  // namespace joist::workflow
