// Joins its inputs two at a time, as SQL would: each step adds one input to the rows so far.

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/expr/types.h"
#include "joist/transforms/rows/hash_join.h"
#include "joist/transforms/rows/parts.h"

namespace joist::rows {
namespace {

// A field of one of the inputs.
struct Column {
  bool operator==(const Column&) const = default;

  std::size_t input;
  std::size_t field;
};

struct Inputs {
  std::size_t Find(const YamlNode& name) const { return name.Choose("input", names); }
  Column Find(std::size_t input, const YamlNode& field) const {
    return {input, FieldAt(rows[input].schema(), field)};
  }
  const Field& operator[](Column column) const { return rows[column.input].schema()[column.field]; }

  std::vector<std::string> names;
  std::vector<PCollection<Row>> rows;
};

using Equality = std::array<Column, 2>;
using Named = std::pair<std::string, Column>;

Inputs InOrder(const Row& config, const RowCollections& given) {
  Inputs inputs;
  for (const Value& name : config["input_order"].AsList()) inputs.names.push_back(name.AsString());
  if (inputs.names.empty()) inputs.names.assign_range(std::views::keys(given));
  if (!std::ranges::is_permutation(inputs.names, std::views::keys(given))) {
    throw SettingError({"input_order"}, "input_order must name each input once");
  }
  if (given.size() < 2)
    throw UsageError("Join needs two inputs or more",
                     {.help = "make \"input\" a map from aliases to transforms"});
  for (const std::string& name : inputs.names) inputs.rows.push_back(given.at(name));
  return inputs;
}

// Keys are compared as bytes, so the rows within them must have the same fields in the same order.
bool HaveSameFields(const FieldType& a, const FieldType& b) {
  if (a.kind != FieldType::kRow || b.kind != FieldType::kRow) {
    return a.kind != b.kind || std::ranges::equal(a.children, b.children, HaveSameFields);
  }
  return std::ranges::equal(a.schema.fields(), b.schema.fields(),
                            [](const Field& x, const Field& y) {
                              return x.name == y.name && HaveSameFields(x.type, y.type);
                            });
}

std::vector<Equality> ParseEqualities(const YamlNode& setting, const Inputs& inputs) {
  std::vector<Equality> equalities;
  for (const YamlNode& item : setting.ItemsOrSelf()) {
    std::vector<Column> columns;
    for (std::size_t i = 0; item.is_scalar() && i < inputs.names.size(); ++i)
      columns.push_back(inputs.Find(i, item));
    if (!item.is_scalar()) {
      for (const auto& entry : item.entries())
        columns.push_back(inputs.Find(inputs.Find(entry.key), entry.value));
    }
    if (columns.size() < 2) item.Fail("an equality needs a field of two inputs or more");
    for (const Column other : std::span(columns).subspan(1)) {
      const FieldType& first = inputs[columns[0]].type;
      if (!expr::StoredType(expr::Unify(first, inputs[other].type))) {
        item.Fail(
            Formatted("{} is never equal to {}", first.ToString(), inputs[other].type.ToString()),
            "convert one of the fields with MapToFields first");
      }
      if (!HaveSameFields(first, inputs[other].type)) {
        item.Fail(Formatted("{} and {} differ in their fields, or in the order of them",
                            first.ToString(), inputs[other].type.ToString()),
                  "take the fields out with MapToFields, and join on each");
      }
      equalities.push_back({columns[0], other});
    }
  }
  return equalities;
}

// The output's fields. As in Beam's SQL, a name that is taken gets a number, from 0.
std::vector<Named> ParseFields(const YamlNode& setting, const Inputs& inputs) {
  std::vector<Named> fields;
  const auto taken = [&](const std::string& name) {
    return std::ranges::contains(std::views::keys(fields), name);
  };
  const auto add = [&](const std::string& name, Column column) {
    std::string unique = name;
    for (int number = 0; taken(unique); ++number) unique = name + std::to_string(number);
    fields.emplace_back(unique, column);
  };
  const auto add_all = [&](std::size_t input) {
    for (std::size_t i = 0; i < inputs.rows[input].schema().size(); ++i)
      add(inputs[{input, i}].name, {input, i});
  };
  std::set<std::string> chosen;
  const auto choose = [&](const YamlNode& name, Column column) {
    if (!chosen.insert(name.AsString()).second) name.Fail("this name is given to two fields");
    add(name.AsString(), column);
  };
  for (const auto& [key, value] : setting.entries()) {
    const std::size_t input = inputs.Find(key);
    if (value.is_scalar() && value.AsString() == "*") {
      add_all(input);
    } else if (value.is_map()) {
      for (const auto& renamed : value.entries())
        choose(renamed.key, inputs.Find(input, renamed.value));
    } else {
      for (const YamlNode& name : value.ItemsOrSelf()) choose(name, inputs.Find(input, name));
    }
  }
  for (std::size_t i = 0; i < inputs.names.size(); ++i) {
    if (setting.Find(inputs.names[i]) == nullptr) add_all(i);
  }
  return fields;
}

class Joiner {
 public:
  Joiner(const Row& config, const RowCollections& given)
      : inputs_(InOrder(config, given)),
        equalities_(ParseEqualities(ParseSetting(config, "equalities"), inputs_)),
        wanted_(ParseFields(ParseSetting(config, "fields"), inputs_)),
        rows_(inputs_.rows[0]) {
    const YamlNode type = ParseSetting(config, "type");
    if (type.is_map()) {
      type.AllowKeys({"outer"});
      for (const YamlNode& name : type.Get("outer").items())
        outer_inputs_.insert(inputs_.Find(name));
    } else {
      const std::size_t choice = type.Choose("type of join", {"inner", "left", "right", "outer"});
      outer_ = {choice % 2 == 1, choice >= 2};
    }
    for (std::size_t i = 0; i < rows_.schema().size(); ++i) held_.push_back({0, i});
  }

  PCollection<Row> Run() && {
    while (joined_.size() < inputs_.rows.size()) Add(Next());
    return rows_;
  }

 private:
  // The first input that an equality ties to those so far.
  std::size_t Next() const {
    std::set<std::size_t> tied;
    for (const auto [a, b] : equalities_) {
      if (joined_.contains(a.input) != joined_.contains(b.input))
        tied.insert(joined_.contains(a.input) ? b.input : a.input);
    }
    if (tied.empty())
      throw SettingError({"equalities"}, "the equalities do not connect all the inputs");
    return *tied.begin();
  }

  std::size_t Held(Column column) const { return std::ranges::find(held_, column) - held_.begin(); }

  // What the rows hold next: the output, or what it and later equalities need.
  std::vector<Named> Needed() const {
    if (joined_.size() == inputs_.rows.size()) return wanted_;
    std::vector<Named> needed;
    const auto need = [&](Column column) {
      if (!joined_.contains(column.input) ||
          std::ranges::contains(std::views::values(needed), column))
        return;
      needed.emplace_back(Formatted("{}_{}", inputs_[column].name, needed.size()), column);
    };
    std::ranges::for_each(std::views::values(wanted_), need);
    std::ranges::for_each(std::views::join(equalities_), need);
    return needed;
  }

  void Add(std::size_t input) {
    const auto is_outer = [&](std::size_t each) { return outer_inputs_.contains(each); };
    std::array sides = {
        JoinSide{.rows = rows_, .outer = outer_[0] || std::ranges::any_of(joined_, is_outer)},
        JoinSide{.rows = inputs_.rows[input], .outer = outer_[1] || is_outer(input)}};
    for (auto [a, b] : equalities_) {
      if (a.input == input) std::swap(a, b);
      if (b.input != input || !joined_.contains(a.input)) continue;
      sides[0].keys.push_back(Held(a));
      sides[1].keys.push_back(b.field);
    }
    joined_.insert(input);

    std::vector<Field> fields;
    std::vector<Column> held;
    for (const auto& [name, column] : Needed()) {
      const Column source =
          column.input == input ? Column{1, column.field} : Column{0, Held(column)};
      JoinSide& side = sides[source.input];
      const FieldType& type = side.rows.schema()[source.field].type;
      side.fields.push_back(source.field);
      side.places.push_back(fields.size());
      fields.push_back({name, sides[1 - source.input].outer ? type.Nullable() : type});
      held.push_back(column);
    }
    held_ = std::move(held);
    rows_ = HashJoin(sides, Schema(std::move(fields)));
  }

  Inputs inputs_;
  std::vector<Equality> equalities_;
  std::vector<Named> wanted_;
  std::array<bool, 2> outer_{};
  std::set<std::size_t> outer_inputs_;

  std::set<std::size_t> joined_ = {0};
  PCollection<Row> rows_;
  std::vector<Column> held_;  // What each of their fields is.
};

}  // namespace

void RegisterJoin(Registry& registry) {
  registry.Add(
      {.name = "Join",
       .description = "Joins two inputs or more where fields are equal, within each window. Null "
                      "equals nothing.",
       .config = {{"equalities", AnyType(),
                   "A field that all inputs have, or a list of maps from input to field."},
                  {"type", AnyType(),
                   "inner, left, right, outer, or {outer: [INPUT, ...]} for the inputs whose rows "
                   "all stay.",
                   "inner"},
                  {"fields", AnyType().Nullable(),
                   "A map from an input to the fields to keep of it: a list, a map from new name "
                   "to old, or \"*\". "
                   "Other inputs give all theirs. A name that is taken gets a number, as in id0."},
                  {"input_order", FieldType::ArrayOf(StringType()),
                   "The inputs from left to right, if not by name. In YAML, it is the order of "
                   "\"input\".",
                   Value::List()}},
       .outputs = {"output"},
       .any_inputs = true,
       .expand = [](Pipeline&, const Row& config, const RowCollections& inputs) {
         return RowCollections{{"output", Joiner(config, inputs).Run()}};
       }});
}

}  // namespace joist::rows
