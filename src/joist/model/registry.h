#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/base/yaml.h"
#include "joist/model/pipeline.h"
#include "joist/model/row.h"

namespace joist {

using RowCollections = std::map<std::string, PCollection<Row>>;

// One setting of a built-in. It is required unless it has a fallback or a nullable type.
struct ConfigField {
  std::string name;
  FieldType type;
  std::string description;
  Value fallback;
};

// The type of a setting of any shape. Its value is JSON text, or YAML.
FieldType AnyType();
bool IsAnyType(const FieldType& type);
// Reads such a setting. What fails on the result is traced to its place in a pipeline's file.
YamlNode ParseSetting(const Row& config, std::string_view name);

// All that is declared about a built-in transform.
struct TransformSpec {
  Schema config_schema() const;

  std::string name;
  std::string description;
  std::vector<ConfigField> config;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;  // "output" is the main one, and "errors" has the bad rows.
  bool any_inputs = false;           // Whether it takes inputs of any names, as Join does.
  bool any_outputs = false;          // Whether its settings name further outputs.
  // Optional. Settles what depends on the time or place of the launch, such as a glob, so that
  // `expand` gives the same steps wherever it is called.
  std::function<void(Row& config)> resolve;
  std::function<RowCollections(Pipeline&, const Row& config, const RowCollections& inputs)> expand;
};

// Built-in transforms by name. Each library has a function that adds its own.
class Registry {
 public:
  void Add(TransformSpec spec);

  // Throws UsageError, with a suggestion, when there is no such transform.
  const TransformSpec& Find(std::string_view name) const;
  const std::map<std::string, TransformSpec, std::less<>>& all() const { return specs_; }

  // Adds a built-in to the pipeline, and records its name and resolved configuration in the graph.
  // `config` is bound by name. Throws UsageError for a wrong setting or input.
  RowCollections Apply(Pipeline& pipeline, std::string_view name, const Row& config,
                       const RowCollections& inputs = {}) const;
  // Adds the steps of a built-in that Apply recorded in another process, under the same names.
  RowCollections Reapply(Pipeline& pipeline, const BuiltIn& built_in,
                         const RowCollections& inputs) const;

 private:
  std::map<std::string, TransformSpec, std::less<>> specs_;
};

// A configuration for Registry::Apply, which reads only the names and the values.
Row MakeConfig(const std::vector<std::pair<std::string, Value>>& settings);

}  // namespace joist
