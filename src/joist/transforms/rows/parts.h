#pragma once

// What the files of this folder share.

#include <string>
#include <vector>

#include "joist/base/setting_error.h"
#include "joist/model/registry.h"

namespace joist::rows {

void RegisterMapping(Registry& registry);
void RegisterRouting(Registry& registry);
void RegisterCombine(Registry& registry);
void RegisterJoin(Registry& registry);
void RegisterWindowing(Registry& registry);
void RegisterErrorSteps(Registry& registry);
void RegisterTestSteps(Registry& registry);

inline FieldType StringType() { return {.kind = FieldType::kString}; }
inline FieldType BoolType() { return {.kind = FieldType::kBool}; }

// Settings that several transforms have.
ConfigField LanguageSetting();
ConfigField KeepErrorsSetting();

std::vector<std::string> FieldNames(Schema schema);
// The index of a field that a setting names. Throws SettingError with a suggestion.
std::size_t FieldAt(Schema schema, const std::string& name, SettingError::Path path);
std::size_t FieldAt(Schema schema, const YamlNode& name);
// The same for a setting that lists fields, none of them twice.
std::vector<std::size_t> FieldsIn(Schema schema, const Row& config, const std::string& setting);

}  // namespace joist::rows
