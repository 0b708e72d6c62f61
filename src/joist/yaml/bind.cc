#include "joist/yaml/bind.h"

#include <algorithm>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/yaml/unsupported.h"

namespace joist::yaml {
namespace {

Value Bind(const YamlNode& node, const FieldType& type);

Value BindRow(const YamlNode& node, Schema schema) {
  std::vector<std::string> names;
  for (const Field& field : schema.fields()) names.push_back(field.name);
  node.AllowKeys(names);
  Row row(schema);
  for (const Field& field : schema.fields()) {
    const FieldType::Kind kind = field.type.kind;
    const bool may_lack =
        field.type.nullable || kind == FieldType::kArray || kind == FieldType::kMap;
    const bool lacks = may_lack && node.Find(field.name) == nullptr;
    row[field.name] = Bind(lacks ? YamlNode() : node.Get(field.name), field.type);
  }
  return row;
}

Value Bind(const YamlNode& node, const FieldType& type) {
  if (node.is_null() && type.nullable) return {};
  if (IsAnyType(type)) return node.ToJson();
  switch (type.kind) {
    case FieldType::kBool:
      return node.AsBool();
    case FieldType::kFloat:
    case FieldType::kDouble:
      return node.AsDouble();
    case FieldType::kString:
    case FieldType::kBytes:
      return node.AsString();
    case FieldType::kArray: {
      Value::List list;
      for (const YamlNode& item : node.ItemsOrSelf()) list.push_back(Bind(item, type.children[0]));
      return list;
    }
    case FieldType::kMap: {
      Value::Map map;
      for (const auto& [key, value] : node.entries()) {
        map.emplace_back(Bind(key, type.children[0]), Bind(value, type.children[1]));
      }
      return map;
    }
    case FieldType::kRow:
      return BindRow(node, type.schema);
    default:
      return node.AsInt();
  }
}

}  // namespace

Settings BindSettings(const YamlNode& config, const TransformSpec& spec,
                      std::vector<std::string> others) {
  Settings settings;
  for (const auto& entry : config.entries()) {
    const auto field = std::ranges::find(spec.config, entry.name(), &ConfigField::name);
    if (field != spec.config.end()) {
      if (!entry.value.is_null())
        settings.emplace_back(field->name, Bind(entry.value, field->type));
    } else if (!std::ranges::contains(others, entry.name())) {
      others.insert_range(others.begin(), std::views::transform(spec.config, &ConfigField::name));
      std::erase(others, "keep_errors");
      const std::string advice = AdviceOnSetting(spec.name, entry.name());
      entry.key.Fail(Formatted("{} has no setting \"{}\"", spec.name, entry.name()),
                     advice.empty() ? Suggest(entry.name(), others) : advice);
    }
  }
  return settings;
}

}  // namespace joist::yaml
