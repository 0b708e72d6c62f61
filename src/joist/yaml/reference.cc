#include "joist/yaml/reference.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "joist/base/format.h"

namespace joist::yaml {
namespace {

std::string Joined(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  return {std::from_range, std::views::join_with(parts, separator)};
}

// In the words of a YAML file.
std::string TypeText(const FieldType& type) {
  if (IsAnyType(type)) return "any";
  switch (type.kind) {
    case FieldType::kBool:
      return "boolean";
    case FieldType::kFloat:
    case FieldType::kDouble:
      return "number";
    case FieldType::kString:
    case FieldType::kBytes:
      return "text";
    case FieldType::kArray:
      return "list of " + TypeText(type.children[0]);
    case FieldType::kMap:
      return "map to " + TypeText(type.children[1]);
    case FieldType::kRow:
      return '{' +
             Joined({std::from_range, std::views::transform(type.schema.fields(), &Field::name)}) +
             '}';
    default:
      return "integer";
  }
}

// Empty where there is nothing to say.
std::string DefaultText(const ConfigField& field) {
  if (field.fallback.is_null()) return field.type.nullable ? "" : "required";
  const std::string text =
      IsAnyType(field.type) ? field.fallback.AsString() : Describe(field.fallback);
  return text == "\"\"" || text == "[]" ? "" : text;
}

// A YAML file says error_handling for it.
auto SettingsOf(const TransformSpec& spec) {
  return std::views::filter(spec.config,
                            [](const ConfigField& field) { return field.name != "keep_errors"; });
}

std::string Ports(const TransformSpec& spec) {
  std::vector<std::string> outputs = spec.outputs;
  const bool has_errors = std::erase(outputs, "errors") > 0;
  if (spec.any_outputs) outputs.emplace_back("as its settings name them");
  const auto list = [](const auto& names) { return names.empty() ? "none" : Joined(names); };
  return Formatted("Inputs: {}. Outputs: {}.{}", spec.any_inputs ? "any" : list(spec.inputs),
                   list(outputs), has_errors ? " Takes error_handling." : "");
}

std::string Sentence(const std::string& text) { return text.ends_with('.') ? text : text + '.'; }

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("|*<$").contains(c)) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

}  // namespace

std::string ListTransforms(const Registry& registry) {
  std::vector<std::string> lines;
  for (const auto& [name, spec] : registry.all()) {
    lines.push_back(Formatted("{:<22}{}", name,
                              Sentence(spec.description.substr(0, spec.description.find(". ")))));
  }
  return Joined(lines, "\n");
}

std::string DescribeTransform(const TransformSpec& spec) {
  std::string text = Formatted("{}: {}\n{}", spec.name, Sentence(spec.description), Ports(spec));
  for (const ConfigField& field : SettingsOf(spec)) {
    const std::string fallback = DefaultText(field);
    text += Formatted("\n\n  {} ({}{}{})\n      {}", field.name, TypeText(field.type),
                      fallback.empty()         ? ""
                      : fallback == "required" ? ", "
                                               : ", default ",
                      fallback, Sentence(field.description));
  }
  return text;
}

std::string ReferencePage(const Registry& registry) {
  std::string page =
      "# Transforms\n\n"
      "Every built-in, as [Beam YAML](yaml.md) names and configures it. A *function of the row* is "
      "an\n"
      "[expression](expressions.md). `joist transforms NAME` prints the same for one transform.\n\n"
      "This page is made from the registry: `build/joist transforms --markdown > "
      "docs/transforms.md`.\n";
  for (const auto& [name, spec] : registry.all()) {
    page +=
        Formatted("\n## {}\n\n{}\n\n{}\n", name, Escaped(Sentence(spec.description)), Ports(spec));
    if (!SettingsOf(spec).empty())
      page += "\n| Setting | Type | Default | Meaning |\n|---|---|---|---|\n";
    for (const ConfigField& field : SettingsOf(spec)) {
      page += Formatted("| `{}` | {} | {} | {} |\n", field.name, TypeText(field.type),
                        Escaped(DefaultText(field)), Escaped(Sentence(field.description)));
    }
  }
  page.pop_back();
  return page;
}

}  // namespace joist::yaml
