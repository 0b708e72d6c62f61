#include "joist/transforms/rows/json_schema.h"

#include <absl/container/flat_hash_map.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"
#include "joist/expr/unicode.h"
#include "joist/expr/values.h"
#include "joist/transforms/rows/canonical.h"

namespace joist::rows {
namespace {

using Violation = std::optional<std::string>;
using Rule = std::function<Violation(Datum)>;
using expr::Op;

// In the order of Datum's kinds.
const std::vector<std::string> kTypes = {"null",   "boolean", "integer", "number",
                                         "string", "bytes",   "array",   "object"};
constexpr std::size_t kArray = 6;
constexpr std::size_t kObject = 7;

bool IsObject(Datum value) { return value.kind == Datum::kDict || value.kind == Datum::kRow; }

// The positions in kTypes of the names that a schema allows.
std::set<std::size_t> TypesOf(const YamlNode& schema) {
  std::set<std::size_t> types;
  const YamlNode& names = schema.is_map() ? schema.Get("type") : schema;
  for (const YamlNode& name : names.is_list() ? names.items() : std::span(&names, 1)) {
    types.insert(name.is_null() ? 0 : name.Choose("type", kTypes));
  }
  const YamlNode* nullable = schema.is_map() ? schema.Find("nullable") : nullptr;
  if (nullable != nullptr && nullable->AsBool()) types.insert(0);
  return types;
}

std::set<std::string> NamesIn(const YamlNode* list) {
  std::set<std::string> names;
  if (list == nullptr) return names;
  for (const YamlNode& name : list->items()) names.insert(name.AsString());
  return names;
}

FieldType ObjectType(const YamlNode& schema) {
  const YamlNode* others = schema.Find("additionalProperties");
  if (schema.Find("properties") == nullptr && others != nullptr) {
    return FieldType::MapOf({FieldType::kString}, TypeOfJsonSchema(*others));
  }
  const std::set<std::string> required = NamesIn(schema.Find("required"));
  std::vector<Field> fields;
  for (const YamlNode::Entry& property : schema.Get("properties").entries()) {
    const FieldType type = TypeOfJsonSchema(property.value);
    fields.push_back(
        {property.name(), required.contains(property.name()) ? type : type.Nullable()});
  }
  return FieldType::RowOf(Schema(std::move(fields)));
}

// A rule that says "VALUE `complaint`" of a value that fails the test.
Rule Demand(auto test, std::string complaint) {
  return [test = std::move(test), complaint = std::move(complaint)](Datum value) -> Violation {
    if (test(value)) return std::nullopt;
    return Formatted("{} {}", expr::FirstCharacters(expr::Repr(value), 200), complaint);
  };
}

Datum NumberIn(const YamlNode& node) {
  return node.kind() == YamlNode::kInt ? Datum::Int(node.AsInt()) : Datum::Float(node.AsDouble());
}

Rule TypeRule(const YamlNode& schema) {
  const std::set<std::size_t> types = TypesOf(schema);
  std::string names;
  for (const std::size_t type : types) names += (names.empty() ? "'" : ", '") + kTypes[type] + "'";
  std::bitset<kObject + 1> allowed;
  for (const std::size_t type : types) allowed.set(type);
  const auto test = [allowed](Datum value) {
    if (allowed[IsObject(value) ? kObject : std::min<std::size_t>(value.kind, kArray)]) return true;
    if (value.kind == Datum::kInt) return allowed[Datum::kFloat];
    return value.kind == Datum::kFloat && allowed[Datum::kInt] && std::fmod(value.number(), 1) == 0;
  };
  return Demand(test, "is not of type " + names);
}

Rule ChoiceRule(std::span<const YamlNode> choices, const YamlNode& shown) {
  std::set<std::string> allowed;
  std::set<std::string, std::less<>> texts;  // The usual choices, which need no converting.
  expr::Arena arena;
  for (const YamlNode& choice : choices) {
    allowed.insert(Canonical(expr::FromYaml(choice, arena)));
    if (choice.kind() == YamlNode::kString) texts.insert(choice.AsString());
  }
  return Demand(
      [allowed, texts](Datum value) {
        return value.is_text() ? texts.contains(value.text()) : allowed.contains(Canonical(value));
      },
      (shown.is_list() ? "is not one of " : "is not ") + expr::Repr(expr::FromYaml(shown, arena)));
}

Rule PatternRule(const YamlNode& node) {
  const auto pattern = std::make_shared<const RE2>(node.AsString(), RE2::Quiet);
  if (!pattern->ok()) node.Fail("this pattern is not supported: " + pattern->error());
  const auto test = [pattern](Datum value) {
    return value.kind != Datum::kStr || RE2::PartialMatch(value.text(), *pattern);
  };
  return Demand(test, "does not match " + expr::Repr(Datum::Text(node.AsString())));
}

struct Bound {
  std::string_view keyword;
  Datum::Kind kind;  // Of the values whose size it bounds; kFloat for numbers themselves.
  Op op;
  const char* complaint;
};

constexpr auto kBounds = std::to_array<Bound>({
    {"minimum", Datum::kFloat, Op::kGreaterOrEqual, "is less than the minimum of"},
    {"maximum", Datum::kFloat, Op::kLessOrEqual, "is greater than the maximum of"},
    {"exclusiveMinimum", Datum::kFloat, Op::kGreater, "is less than or equal to the minimum of"},
    {"exclusiveMaximum", Datum::kFloat, Op::kLess, "is greater than or equal to the maximum of"},
    {"minLength", Datum::kStr, Op::kGreaterOrEqual, "is shorter than"},
    {"maxLength", Datum::kStr, Op::kLessOrEqual, "is longer than"},
    {"minItems", Datum::kList, Op::kGreaterOrEqual, "is shorter than"},
    {"maxItems", Datum::kList, Op::kLessOrEqual, "is longer than"},
});

Rule BoundRule(const Bound& bound, Datum limit) {
  const auto test = [bound, limit](Datum value) {
    if (bound.kind != Datum::kFloat) {
      return value.kind != bound.kind || Compare(bound.op, Datum::Int(expr::Length(value)), limit);
    }
    return !value.is_number() || value.kind == Datum::kBool || Compare(bound.op, value, limit);
  };
  return Demand(test, Formatted("{} {}", bound.complaint, expr::Repr(limit)));
}

Rule MultipleRule(const YamlNode& node) {
  const Datum unit = NumberIn(node);
  if (!(unit.number() > 0)) node.Fail("multipleOf must be above zero");
  const auto test = [unit](Datum value) {
    if (value.kind == Datum::kInt && unit.kind == Datum::kInt)
      return value.integer() % unit.integer() == 0;
    return !value.is_number() || std::fmod(value.number() / unit.number(), 1) == 0;
  };
  return Demand(test, "is not a multiple of " + node.AsString());
}

bool HasUniqueItems(Datum value) {
  std::set<std::string> seen;
  const auto is_new = [&](Datum item) { return seen.insert(Canonical(item)).second; };
  return !value.is_sequence() || std::ranges::all_of(value.items(), is_new);
}

// Between `least` and `most` of the schemas must hold.
Rule CountRule(std::span<const YamlNode> nodes, std::size_t least, std::size_t most,
               const std::string& keyword) {
  const auto test = [=,
                     schemas = std::vector<JsonSchema>(nodes.begin(), nodes.end())](Datum value) {
    const std::size_t count = std::ranges::count_if(
        schemas, [&](const JsonSchema& each) { return !each.Violation(value); });
    return count >= least && count <= most;
  };
  return Demand(test, "does not satisfy " + keyword);
}

Rule ItemsRule(const YamlNode& node) {
  return [schema = JsonSchema(node)](Datum value) -> Violation {
    for (std::size_t i = 0; value.is_sequence() && i < value.size; ++i) {
      if (const Violation why = schema.Violation(value.items()[i]))
        return Formatted("[{}]: {}", i, *why);
    }
    return std::nullopt;
  };
}

Rule ObjectRule(const YamlNode& node) {
  struct Property {
    std::optional<JsonSchema> schema;
    bool required = false;
  };
  absl::flat_hash_map<std::string, Property> properties;
  if (const YamlNode* given = node.Find("properties")) {
    for (const auto& property : given->entries())
      properties[property.name()].schema.emplace(property.value);
  }
  for (const std::string& name : NamesIn(node.Find("required"))) properties[name].required = true;
  std::optional<JsonSchema> others;
  if (const YamlNode* given = node.Find("additionalProperties")) others.emplace(*given);
  return [properties, others, required = NamesIn(node.Find("required"))](Datum value) -> Violation {
    if (!IsObject(value)) return std::nullopt;
    std::size_t present = 0;
    Violation first;
    for (std::size_t i = 0; i < value.size; i += 2) {
      const Datum key = value.items()[i];
      const Datum item = value.items()[i + 1];
      if (value.kind == Datum::kRow && item.is_none()) continue;
      const std::string shown = key.kind == Datum::kStr ? "" : expr::Str(key);
      const std::string_view name = key.kind == Datum::kStr ? key.text() : shown;
      const auto known = properties.find(name);
      if (known != properties.end() && known->second.required) ++present;
      const std::optional<JsonSchema>& schema =
          known != properties.end() && known->second.schema ? known->second.schema : others;
      if (!schema || first) continue;
      if (const Violation why = schema->Violation(item)) first = Formatted("{}: {}", name, *why);
    }
    if (value.kind == Datum::kRow && present == required.size()) return first;
    for (const std::string& name : required) {
      const Datum* item = expr::Lookup(value, Datum::Text(name));
      if (item == nullptr || (value.kind == Datum::kRow && item->is_none())) {
        return "'" + name + "' is a required property";
      }
    }
    return first;
  };
}

// Empty for a keyword that is only a note, or is part of another's rule.
Rule RuleFor(const YamlNode& schema, const std::string& keyword, const YamlNode& value) {
  if (const auto* bound = std::ranges::find(kBounds, keyword, &Bound::keyword);
      bound != kBounds.end()) {
    return BoundRule(*bound, NumberIn(value));
  }
  if (keyword == "type") return TypeRule(schema);
  if (keyword == "enum") return ChoiceRule(value.items(), value);
  if (keyword == "const") return ChoiceRule({&value, 1}, value);
  if (keyword == "pattern") return PatternRule(value);
  if (keyword == "multipleOf") return MultipleRule(value);
  if (keyword == "items") return ItemsRule(value);
  if (keyword == "uniqueItems" && value.AsBool())
    return Demand(HasUniqueItems, "has repeated items");
  if (keyword == "not") return CountRule({&value, 1}, 0, 0, keyword);
  if (!keyword.ends_with("Of")) return {};
  const std::size_t count = value.items().size();
  return CountRule(value.items(), keyword == "allOf" ? count : 1, keyword == "oneOf" ? 1 : count,
                   keyword);
}

}  // namespace

FieldType TypeOfJsonSchema(const YamlNode& schema) {
  std::set<std::size_t> types = TypesOf(schema);
  const bool nullable = types.erase(0) > 0;
  if (types.size() != 1) schema.Fail("a field has one type, which may also be null");
  const std::size_t kind = *types.begin();
  const FieldType type = kind == kObject ? ObjectType(schema)
                         : kind == kArray
                             ? FieldType::ArrayOf(TypeOfJsonSchema(schema.Get("items")))
                             : expr::ScalarType(static_cast<Datum::Kind>(kind));
  return nullable ? type.Nullable() : type;
}

struct JsonSchema::Rules {
  std::vector<Rule> all;
};

JsonSchema::JsonSchema(const YamlNode& schema) {
  const auto rules = std::make_shared<Rules>();
  rules_ = rules;
  if (schema.kind() == YamlNode::kBool) {
    if (!schema.AsBool())
      rules->all.push_back(Demand([](Datum) { return false; }, "is not allowed"));
    return;
  }
  std::vector<std::string> keywords = {"type",
                                       "nullable",
                                       "enum",
                                       "const",
                                       "pattern",
                                       "multipleOf",
                                       "items",
                                       "uniqueItems",
                                       "not",
                                       "allOf",
                                       "anyOf",
                                       "oneOf",
                                       "title",
                                       "description",
                                       "default",
                                       "examples",
                                       "format",
                                       "$schema",
                                       "$id",
                                       "$comment",
                                       "required",
                                       "properties",
                                       "additionalProperties"};
  for (const Bound& bound : kBounds) keywords.emplace_back(bound.keyword);
  schema.AllowKeys(keywords);
  for (const YamlNode::Entry& entry : schema.entries()) {
    if (Rule rule = RuleFor(schema, entry.name(), entry.value))
      rules->all.push_back(std::move(rule));
  }
  const auto has = [&](const char* keyword) { return schema.Find(keyword) != nullptr; };
  if (has("properties") || has("required") || has("additionalProperties")) {
    rules->all.push_back(ObjectRule(schema));
  }
}

std::optional<std::string> JsonSchema::Violation(Datum value) const {
  for (const Rule& rule : rules_->all) {
    if (auto why = rule(value)) return why;
  }
  return std::nullopt;
}

}  // namespace joist::rows
