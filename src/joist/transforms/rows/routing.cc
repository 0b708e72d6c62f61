// Explode, Partition, Flatten and Reshuffle.

#include <algorithm>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/transforms/core/reshuffle.h"
#include "joist/transforms/rows/function.h"
#include "joist/transforms/rows/parts.h"
#include "joist/transforms/rows/row_step.h"

namespace joist::rows {
namespace {

struct Explode {
  void operator()(const Row& row, RowStep::Outputs out, Context& context) {
    std::size_t longest = 0;
    for (const std::size_t field : fields) {
      if (row[field].is_null()) {
        expr::Raise("TypeError",
                    Formatted("the field \"{}\" is None, not a list", schema[field].name));
      }
      longest = std::max(longest, row[field].AsList().size());
    }
    places.assign(row.size(), 0);
    if (cross_product) return Cross(row, 0, out[0], context);
    for (std::size_t i = 0; i < longest; ++i) {
      std::ranges::fill(places, i);
      Emit(row, out[0]);
    }
  }

  void Cross(const Row& row, std::size_t level, Output<Row>& out, Context& context) {
    if (level == fields.size()) return Emit(row, out);
    context.ThrowIfCancelled();
    std::size_t& place = places[fields[level]];
    for (place = 0; place < row[fields[level]].AsList().size(); ++place)
      Cross(row, level + 1, out, context);
  }

  void Emit(const Row& row, Output<Row>& out) const {
    Row& result = out.Slot();
    result.Reuse(schema);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!std::ranges::contains(fields, i)) {
        result[i] = row[i];
      } else if (places[i] < row[i].AsList().size()) {
        result[i] = row[i].AsList()[places[i]];
      } else {
        result[i] = Value();
      }
    }
    out.Commit();
  }

  Schema schema;
  std::vector<std::size_t> fields;
  bool cross_product;
  std::vector<std::size_t> places;  // By field.
};

RowCollections ExpandExplode(Pipeline& /*pipeline*/, const Row& config,
                             const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const std::vector<std::size_t> exploded = FieldsIn(input.schema(), config, "fields");
  const Value& cross_product = config["cross_product"];
  if (exploded.empty()) throw SettingError({"fields"}, "Explode needs a field");
  if (exploded.size() > 1 && cross_product.is_null()) {
    throw SettingError({"fields"}, "several fields need the setting \"cross_product\"",
                       {.help = "true gives every combination; false pairs the items by position"});
  }
  const bool cross = exploded.size() == 1 || cross_product.AsBool();
  std::vector<Field> fields(std::from_range, input.schema().fields());
  for (const auto& [place, field] : std::views::enumerate(exploded)) {
    const FieldType list = fields[field].type;
    if (list.kind != FieldType::kArray) {
      throw SettingError(
          {"fields", std::to_string(place)},
          Formatted("\"{}\" is {}, not a list", fields[field].name, list.ToString()));
    }
    fields[field].type = cross ? list.children[0] : list.children[0].Nullable();
  }
  const Schema schema(std::move(fields));
  return RowStep{Explode{schema, exploded, cross}, {schema}, config["keep_errors"].AsBool()}
      .ApplyAsBuiltIn(input);
}

RowCollections ExpandPartition(Pipeline& /*pipeline*/, const Row& config,
                               const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const Function by = Function::Parse(ParseSetting(config, "by"), input.schema(), config);
  if (by.type().kind != FieldType::kString) {
    by.setting.Fail(
        Formatted("this gives {}, but the name of an output is text", by.type().ToString()));
  }
  std::vector<std::string> names;
  const auto add = [&](const Value& name) -> std::size_t {
    if (name.AsString() == "errors")
      throw SettingError({"outputs"}, "\"errors\" is kept for bad rows");
    if (!std::ranges::contains(names, name.AsString())) names.push_back(name.AsString());
    return std::ranges::find(names, name.AsString()) - names.begin();
  };
  std::ranges::for_each(config["outputs"].AsList(), add);
  std::optional<std::size_t> unknown;
  if (!config["unknown_output"].is_null()) unknown = add(config["unknown_output"]);

  auto body = [names, unknown, by = expr::Evaluator(by.expression)](
                  const Row& row, RowStep::Outputs out, Context& /*context*/) mutable {
    const Datum name = by.Run(row);
    const auto found =
        name.kind == Datum::kStr ? std::ranges::find(names, name.text()) : names.end();
    if (found == names.end() && (!unknown || (name.kind != Datum::kStr && !name.is_none()))) {
      expr::Raise("ValueError", "there is no output " + expr::Repr(name));
    }
    out[found != names.end() ? found - names.begin() : *unknown](row);
  };
  const auto parts = RowStep{body, std::vector(names.size(), input.schema()),
                             config["keep_errors"].AsBool(), by.expression.text()}
                         .Apply(input);
  RowCollections outputs = {{"errors", parts.back()}};
  for (std::size_t i = 0; i < names.size(); ++i) outputs[names[i]] = parts[i];
  return outputs;
}

RowCollections ExpandFlatten(Pipeline& /*pipeline*/, const Row& /*config*/,
                             const RowCollections& inputs) {
  return {{"output", FlattenRows({std::from_range, std::views::values(inputs)})}};
}

}  // namespace

void RegisterRouting(Registry& registry) {
  const FieldType names = FieldType::ArrayOf(StringType());
  registry.Add(
      {.name = "Explode",
       .description = "Gives a row for each item of a list, with the item in the list's place.",
       .config = {{"fields", names, "The fields that hold the lists."},
                  {"cross_product", BoolType().Nullable(),
                   "Needed for several fields. True gives every combination; false pairs the "
                   "items by position and pads with null."},
                  KeepErrorsSetting()},
       .inputs = {"input"},
       .outputs = {"output", "errors"},
       .expand = ExpandExplode});
  registry.Add(
      {.name = "Partition",
       .description = "Sends each row to the output that a function names.",
       .config = {{"by", AnyType(), "A function of the row that gives text."},
                  {"outputs", names, "The names of the outputs."},
                  {"unknown_output", StringType().Nullable(),
                   "The output for any other name, and for None. Without it those are errors."},
                  LanguageSetting(),
                  KeepErrorsSetting()},
       .inputs = {"input"},
       .outputs = {"errors"},
       .any_outputs = true,
       .expand = ExpandPartition});
  registry.Add(
      {.name = "Flatten",
       .description = "Gives the rows of all its inputs. A field that an input lacks is null.",
       .outputs = {"output"},
       .any_inputs = true,
       .expand = ExpandFlatten});
  registry.Add({.name = "Reshuffle",
                .description = "Spreads rows over all threads and workers.",
                .config = {{"num_buckets", FieldType{FieldType::kInt64}.Nullable(),
                            "Has no effect: the runner chooses."}},
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = [](Pipeline&, const Row&, const RowCollections& inputs) {
                  return RowCollections{{"output", inputs.at("input") | Reshuffle()}};
                }});
}

}  // namespace joist::rows
