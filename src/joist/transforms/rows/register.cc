#include "joist/transforms/rows/register.h"

#include <algorithm>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/transforms/rows/parts.h"

namespace joist {
namespace rows {

ConfigField LanguageSetting() {
  return {"language", StringType(), "python or generic. Both take the same expressions.",
          "generic"};
}

ConfigField KeepErrorsSetting() {
  return {"keep_errors", BoolType(), "Give bad rows as the output \"errors\" instead of failing.",
          false};
}

std::vector<std::string> FieldNames(Schema schema) {
  std::vector<std::string> names;
  for (const Field& field : schema.fields()) names.push_back(field.name);
  return names;
}

std::size_t FieldAt(Schema schema, const std::string& name, SettingError::Path path) {
  if (const auto index = schema.Find(name)) return *index;
  throw SettingError(std::move(path), Formatted("there is no field \"{}\"", name),
                     {.help = Suggest(name, FieldNames(schema))});
}

std::size_t FieldAt(Schema schema, const YamlNode& name) {
  return name.Choose("field", FieldNames(schema));
}

std::vector<std::size_t> FieldsIn(Schema schema, const Row& config, const std::string& setting) {
  std::vector<std::size_t> fields;
  for (const Value& name : config[setting].AsList()) {
    const SettingError::Path path = {setting, std::to_string(fields.size())};
    const std::size_t field = FieldAt(schema, name.AsString(), path);
    if (std::ranges::contains(fields, field))
      throw SettingError(path, "this field is listed twice");
    fields.push_back(field);
  }
  return fields;
}

}  // namespace rows

void RegisterRowTransforms(Registry& registry) {
  rows::RegisterMapping(registry);
  rows::RegisterRouting(registry);
  rows::RegisterCombine(registry);
  rows::RegisterJoin(registry);
  rows::RegisterWindowing(registry);
  rows::RegisterErrorSteps(registry);
  rows::RegisterTestSteps(registry);
}

}  // namespace joist
