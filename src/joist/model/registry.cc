#include "joist/model/registry.h"

#include <algorithm>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist {
namespace {

std::string List(auto&& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return text.empty() ? "none" : text;
}

bool SameNames(std::vector<std::string> declared, const RowCollections& given) {
  std::ranges::sort(declared);
  return std::ranges::equal(declared, std::views::keys(given));
}

// Throws when the value is not of the type. Encoding checks just that, at every depth.
void CheckType(const ConfigField& field, const Value& value) {
  const Schema schema({{field.name, field.type}});
  ByteWriter discarded;
  discarded.schema = schema;
  Coder<Row>::Encode(Row(schema, {value}), discarded);
}

Value BindField(const TransformSpec& spec, const ConfigField& field, const Row& given) {
  const auto index = given.schema().Find(field.name);
  Value value = index && !given[*index].is_null() ? given[*index] : field.fallback;
  if (value.is_null() && !field.type.nullable) {
    throw UsageError(Formatted("{} needs the setting \"{}\"", spec.name, field.name),
                     {.help = field.description});
  }
  const bool wants_float =
      field.type.kind == FieldType::kDouble || field.type.kind == FieldType::kFloat;
  if (wants_float && std::holds_alternative<std::int64_t>(value.variant())) {
    value = static_cast<double>(value.AsInt());
  }
  try {
    CheckType(field, value);
  } catch (const Error& error) {
    throw SettingError({field.name},
                       Formatted("the setting \"{}\" of {} takes {}, not {}", field.name, spec.name,
                                 field.type.ToString(), Describe(value)),
                       {.cause = error.message()});
  }
  return value;
}

Row Bind(const TransformSpec& spec, const Row& given) {
  Row config(spec.config_schema());
  for (const Field& field : given.schema().fields()) {
    if (config.schema().Find(field.name)) continue;
    const auto names = std::views::transform(spec.config, &ConfigField::name);
    throw SettingError({field.name}, Formatted("{} has no setting \"{}\"", spec.name, field.name),
                       {.help = Suggest(field.name, names)}, {.key = true});
  }
  for (const ConfigField& field : spec.config) config[field.name] = BindField(spec, field, given);
  return config;
}

}  // namespace

FieldType AnyType() { return {.kind = FieldType::kString, .logical = "json"}; }

bool IsAnyType(const FieldType& type) { return type.Nullable() == AnyType().Nullable(); }

YamlNode ParseSetting(const Row& config, std::string_view name) {
  const Value& value = config[name];
  return YamlNode::Parse({.name = std::string(name),
                          .text = value.is_null() ? "null" : value.AsString(),
                          .is_setting = true});
}

Schema TransformSpec::config_schema() const {
  std::vector<Field> fields;
  fields.reserve(config.size());
  for (const ConfigField& field : config) fields.push_back({field.name, field.type});
  return Schema(std::move(fields));
}

void Registry::Add(TransformSpec spec) {
  const std::string name = spec.name;
  if (!specs_.emplace(name, std::move(spec)).second) {
    throw Error(Formatted("two transforms are registered as \"{}\"", name));
  }
}

const TransformSpec& Registry::Find(std::string_view name) const {
  if (const auto found = specs_.find(name); found != specs_.end()) return found->second;
  throw UsageError(Formatted("there is no transform \"{}\"", name),
                   {.help = Suggest(name, std::views::keys(specs_))});
}

RowCollections Registry::Apply(Pipeline& pipeline, std::string_view name, const Row& config,
                               const RowCollections& inputs) const {
  const TransformSpec& spec = Find(name);
  if (!spec.any_inputs && !SameNames(spec.inputs, inputs)) {
    throw UsageError(Formatted("{} was given the inputs: {}", name, List(std::views::keys(inputs))),
                     {.help = "it takes: " + List(spec.inputs)});
  }
  Row resolved = Bind(spec, config);
  const Pipeline::Scope scope(pipeline, name);
  if (spec.resolve) {
    resolved = pipeline.Once("settings", [&] {
      spec.resolve(resolved);
      return resolved;
    });
  }

  Graph& graph = pipeline.graph();
  const std::size_t index = graph.built_ins.size();
  graph.built_ins.push_back({.scope = pipeline.scope(),
                             .name = spec.name,
                             .config = resolved,
                             .first_step = graph.steps.size(),
                             .first_once = graph.once.size()});
  for (const auto& [tag, input] : inputs) {
    graph.built_ins[index].inputs.push_back({tag, input.collection()});
  }
  RowCollections outputs = spec.expand(pipeline, resolved, inputs);
  graph.built_ins[index].end_step = graph.steps.size();
  graph.built_ins[index].end_once = graph.once.size();
  if (!spec.any_outputs && !SameNames(spec.outputs, outputs)) {
    throw Error(Formatted("{} did not give the outputs it declares: {}", name, List(spec.outputs)));
  }
  return outputs;
}

RowCollections Registry::Reapply(Pipeline& pipeline, const BuiltIn& built_in,
                                 const RowCollections& inputs) const {
  const Pipeline::Scope scope(pipeline, built_in.scope);
  return Find(built_in.name).expand(pipeline, built_in.config, inputs);
}

Row MakeConfig(const std::vector<std::pair<std::string, Value>>& settings) {
  std::vector<Field> fields;
  std::vector<Value> values;
  for (const auto& [name, value] : settings) {
    fields.push_back({.name = name});
    values.push_back(value);
  }
  return {Schema(std::move(fields)), std::move(values)};
}

}  // namespace joist
