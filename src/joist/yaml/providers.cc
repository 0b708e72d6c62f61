#include "joist/yaml/providers.h"

#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/expr/values.h"
#include "joist/storage/path.h"
#include "joist/transforms/rows/json_schema.h"
#include "joist/yaml/template.h"

namespace joist::yaml {
namespace {

constexpr int kMostIncludes = 100;

std::string LineOf(const YamlNode& node, std::optional<std::size_t> byte = {}) {
  const std::string place = node.Place(byte);
  return place.substr(0, place.rfind(':'));
}

// The text of a scalar, with the place of each of its lines.
YamlSource SourceOf(const YamlNode& node) {
  YamlSource source{LineOf(node), node.AsString(), {LineOf(node, 0)}};
  for (std::size_t at = 0; (at = source.text.find('\n', at)) != std::string::npos;) {
    source.origins.push_back(LineOf(node, ++at));
  }
  return source;
}

// Writes a body that is YAML already, a value to a line, and renders each string in it by itself.
// Whatever a setting holds so stays within its string.
void WriteRendered(const YamlNode& node, const Variables& variables, const std::string& folder,
                   YamlSource& out) {
  const auto start_line = [&](const YamlNode& at) {
    if (!out.origins.empty()) out.text += "\n ";
    out.origins.push_back(LineOf(at));
  };
  start_line(node);
  if (node.is_list()) {
    out.text += '[';
    for (const YamlNode& item : node.items()) {
      WriteRendered(item, variables, folder, out);
      out.text += ',';
    }
    out.text += ']';
  } else if (node.is_map()) {
    out.text += '{';
    for (const auto& [key, value] : node.entries()) {
      WriteRendered(key, variables, folder, out);
      out.text += ':';
      WriteRendered(value, variables, folder, out);
      out.text += ',';
    }
    out.text += '}';
  } else if (node.kind() == YamlNode::kString && node.AsString().contains('{')) {
    AppendQuoted(Render(SourceOf(node), variables, folder).text, out.text);
  } else {
    out.text += node.kind() == YamlNode::kFloat ? node.AsString() : node.ToJson();
  }
}

void Add(const YamlNode& list, const std::string& folder, Providers& providers, int& includes) {
  for (const YamlNode& provider : list.items()) {
    if (const YamlNode* include = provider.Find("include")) {
      provider.AllowKeys({"include"});
      if (++includes > kMostIncludes)
        include->Fail(Formatted("there are more than {} includes", kMostIncludes));
      std::string path = include->AsString();
      if (storage::Scheme(path).empty() && !path.starts_with('/'))
        path = storage::JoinPath(folder, path);
      YamlSource source;
      try {
        source = ReadSource(path);
      } catch (const UsageError& error) {
        include->Fail(error.message());
      }
      Add(YamlNode::Parse(std::move(source)), storage::ParentPath(path), providers, includes);
      continue;
    }
    provider.AllowKeys({"type", "config", "transforms"});
    const YamlNode& type = provider.Get("type");
    for (const auto& entry : provider.Get("transforms").entries()) {
      Provided& provided = providers[entry.name()] = {entry.value, folder};
      if (type.AsString() != "yaml") provided.unsupported = type;
    }
  }
}

}  // namespace

YamlNode Provided::Expand(const YamlNode& config, const YamlNode& use) const {
  if (unsupported) {
    use.Fail(Formatted("this transform comes from a provider of type {}, which is not supported",
                       unsupported->AsString()),
             "only providers of type yaml need no other runtime");
  }
  definition.AllowKeys({"description", "requires_inputs", "config_schema", "body"});
  const YamlNode* schema = definition.Find("config_schema");
  std::vector<std::string> names;
  if (const YamlNode* properties = schema != nullptr ? schema->Find("properties") : nullptr) {
    for (const auto& entry : properties->entries()) names.push_back(entry.name());
  }
  config.AllowKeys(names);
  if (schema != nullptr) {
    expr::Arena arena;
    const Datum given =
        config.is_null() ? Datum::Items(Datum::kDict, {}) : expr::FromYaml(config, arena);
    if (const auto why = rows::JsonSchema(*schema).Violation(given))
      use.Fail("the config does not fit: " + *why);
  }
  const YamlNode& body = definition.Get("body");
  if (!body.is_map()) return YamlNode::Parse(Render(SourceOf(body), {config}, folder));
  const std::string json = body.ToJson();
  if (!json.contains("{{") && !json.contains("{%")) return body;
  YamlSource rendered;
  WriteRendered(body, {config}, folder, rendered);
  return YamlNode::Parse(std::move(rendered));
}

void AddProviders(const YamlNode& list, const std::string& folder, Providers& providers) {
  int includes = 0;
  Add(list, folder, providers, includes);
}

}  // namespace joist::yaml
