// Joins its inputs two at a time, as SQL would: each step adds one input to the rows so far.

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"
#include "joist/transforms/core/co_group_by_key.h"
#include "joist/transforms/rows/parts.h"
#include "joist/transforms/rows/row_step.h"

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

// A row with a null key matches nothing. Such rows get keys that start with this, and then vary so
// that they spread over the workers. No encoded value starts so.
constexpr char kUnmatched = '\xFF';

struct KeyFn {
  void Process(Row&& row, Output<KV<Bytes, Row>>& out) {
    thread_local ByteWriter key;
    key.Clear();
    key.is_key = true;
    expr::Arena arena;
    if (std::ranges::any_of(fields, [&](std::size_t field) { return row[field].is_null(); })) {
      if (!outer) return;
      key.Byte(kUnmatched);
      key.Byte(side);
      key.Byte(next++);
    } else {
      for (const std::size_t field : fields) {
        const FieldType& type = row.schema()[field].type;
        expr::EncodeDatum(expr::Expand(Datum::Of(row[field], type), type, arena), key);
      }
    }
    out.Slot().key.assign(key.view());
    std::swap(out.Slot().value, row);
    out.Commit();
  }

  std::vector<std::size_t> fields;
  bool outer;
  std::uint8_t side;
  std::uint8_t next = 0;
};

struct MatchFn {
  void Process(const KV<Bytes, std::tuple<Iterable<Row>, Iterable<Row>>>& group, Output<Row>& out,
               Context& context) const {
    const auto& [lefts, rights] = group.value;
    if (!rights.empty() || outer[0]) {
      for (const Row& left : lefts) {
        context.ThrowIfCancelled();
        if (rights.empty()) Emit({&left, nullptr}, out);
        for (const Row& right : rights) Emit({&left, &right}, out);
      }
    }
    if (!lefts.empty() || !outer[1]) return;
    for (const Row& right : rights) Emit({nullptr, &right}, out);
  }

  void Emit(std::array<const Row*, 2> sides, Output<Row>& out) const {
    Row& row = out.Slot();
    row.Reuse(schema);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (const Row* side = sides[sources[i].input]) {
        row[i] = (*side)[sources[i].field];
      } else {
        row[i] = Value();
      }
    }
    out.Commit();
  }

  Schema schema;
  std::vector<Column> sources;  // Of the left and the right side.
  std::array<bool, 2> outer;    // Whether that side's rows stay without a match.
};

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
    MatchFn match{.outer = {outer_[0] || std::ranges::any_of(joined_, is_outer),
                            outer_[1] || is_outer(input)}};
    KeyFn left{.outer = match.outer[0], .side = 0};
    KeyFn right{.outer = match.outer[1], .side = 1};
    for (auto [a, b] : equalities_) {
      if (a.input == input) std::swap(a, b);
      if (b.input != input || !joined_.contains(a.input)) continue;
      left.fields.push_back(Held(a));
      right.fields.push_back(b.field);
    }
    joined_.insert(input);

    const std::array sides = {rows_, inputs_.rows[input]};
    std::vector<Field> fields;
    std::vector<Column> held;
    for (const auto& [name, column] : Needed()) {
      const Column source =
          column.input == input ? Column{1, column.field} : Column{0, Held(column)};
      const FieldType& type = sides[source.input].schema()[source.field].type;
      fields.push_back({name, match.outer[1 - source.input] ? type.Nullable() : type});
      match.sources.push_back(source);
      held.push_back(column);
    }
    held_ = std::move(held);
    match.schema = Schema(std::move(fields));
    const auto keyed = [](const PCollection<Row>& rows, const KeyFn& fn) {
      return (rows | ParDo(fn).Named("Key")).WithSchema(rows.schema());
    };
    const std::tuple both{keyed(sides[0], left), keyed(sides[1], right)};
    rows_ = (both | CoGroupByKey() | ParDo(match).Named("Match")).WithSchema(match.schema);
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
