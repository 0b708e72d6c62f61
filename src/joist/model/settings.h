#pragma once

// A built-in's settings as structs. Each has JOIST_SCHEMA, its defaults as member initializers,
// and `kHelp`: a description for each field, in order. The registry and the command line read both.

#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"

namespace joist {

// Calls `visit(name, field, help)` for each field.
template <typename Settings, typename Visit>
void ForEachSetting(Settings& settings, Visit visit) {
  static_assert(std::size(Settings::kHelp) == std::tuple_size_v<decltype(JoistFields(&settings))>);
  std::size_t index = 0;
  ForEachField(settings, [&](std::string_view name, auto& field) {
    visit(name, field, Settings::kHelp[index++]);
  });
}

// The declaration of a built-in that takes the fields of all these structs.
template <typename... Settings>
std::vector<ConfigField> DeclareConfig() {
  std::vector<ConfigField> fields;
  const auto declare = [&]<typename F>(std::string_view name, const F& field, const char* help) {
    fields.push_back({.name = std::string(name), .type = FieldTypeOf<F>(), .description = help});
    ToValue(field, fields.back().fallback);
  };
  std::apply([&](const auto&... defaults) { (ForEachSetting(defaults, declare), ...); },
             std::tuple<Settings...>());
  return fields;
}

// A configuration for Registry::Apply. FromRow reads each struct back.
template <typename... Settings>
Row ConfigFrom(const Settings&... settings) {
  std::vector<std::pair<std::string, Value>> values;
  const auto add = [&](std::string_view name, const auto& field) {
    ToValue(field, values.emplace_back(name, Value()).second);
  };
  (ForEachField(settings, add), ...);
  return MakeConfig(values);
}

}  // namespace joist
