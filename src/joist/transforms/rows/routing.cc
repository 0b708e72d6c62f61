// Explode, Partition, Flatten and Reshuffle.

#include <algorithm>
#include <ranges>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/transforms/rows/column_operator.h"
#include "joist/transforms/rows/function.h"
#include "joist/transforms/rows/parts.h"
#include "joist/transforms/rows/reshuffle_rows.h"

namespace joist::rows {
namespace {

using Position = ColumnBatch::Position;

class ExplodeOperator final : public ColumnOperator<exec::Operator> {
 public:
  struct Plan {
    std::vector<std::size_t> fields;
    bool cross_product;
    bool keep_errors;
  };

  ExplodeOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, plan.keep_errors),
        plan_(plan),
        input_(step.inputs[0]->schema),
        out_(output(0), step.outputs[0]->schema),
        row_(input_.size()) {}

 private:
  void MarkReads(FieldMask& reads) override {
    for (const std::size_t field : plan_.fields) reads[field] = true;
    for (std::size_t i = 0; i < reads.size(); ++i) reads[i] = reads[i] || out_.reads()[i];
  }

  void Take(const ColumnBatch& batch) override {
    for (const std::size_t field : plan_.fields) {
      if (std::ranges::any_of(batch.rows,
                              [&](Position row) { return batch.columns[field][row].is_none(); })) {
        expr::Raise("TypeError",
                    Formatted("the field \"{}\" is None, not a list", input_[field].name));
      }
    }
    for (const Position row : batch.rows) {
      for (std::size_t i = 0; i < row_.size(); ++i) {
        if (batch.columns[i] != nullptr) row_[i] = batch.columns[i][row];
      }
      lists_.clear();
      for (const std::size_t field : plan_.fields)
        lists_.emplace_back(row_[field], input_[field].type);
      plan_.cross_product ? Cross(0) : Zip();
    }
    out_.Flush();
  }

  void Cross(std::size_t level) {
    context().ThrowIfCancelled();
    for (std::size_t place = 0; place < lists_[level].size(); ++place) {
      row_[plan_.fields[level]] = lists_[level][place];
      level + 1 < lists_.size() ? Cross(level + 1) : out_.Add(row_);
    }
  }

  void Zip() {
    const std::size_t longest =
        std::ranges::max(lists_ | std::views::transform(&formats::Parts::size));
    for (std::size_t place = 0; place < longest; ++place) {
      for (std::size_t i = 0; i < lists_.size(); ++i) {
        row_[plan_.fields[i]] = place < lists_[i].size() ? lists_[i][place] : Datum();
      }
      out_.Add(row_);
    }
  }

  const Plan& plan_;
  Schema input_;
  RowBatcher out_;
  std::vector<Datum> row_;
  std::vector<formats::Parts> lists_;
};

class PartitionOperator final : public ColumnOperator<exec::Operator> {
 public:
  struct Plan {
    expr::Expression by;
    std::vector<std::string> names;
    std::optional<std::size_t> unknown;
    bool keep_errors;
  };

  PartitionOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, plan.keep_errors),
        plan_(plan),
        by_(plan.by),
        parts_(plan.names.size()) {
    for (std::size_t i = 0; i < parts_.size(); ++i)
      outs_.emplace_back(output(i), step.inputs[0]->schema);
  }

 private:
  void MarkReads(FieldMask& reads) override {
    plan_.by.MarkFields(reads);
    for (ColumnOutput& out : outs_) {
      for (std::size_t i = 0; i < reads.size(); ++i) reads[i] = reads[i] || out.reads()[i];
    }
  }

  void Take(const ColumnBatch& batch) override {
    const Datum* names = Run(by_, batch);
    for (std::vector<Position>& rows : parts_) rows.clear();
    for (const Position row : batch.rows) parts_[OutputFor(names[row])].push_back(row);
    for (std::size_t i = 0; i < outs_.size(); ++i) outs_[i].Emit({batch.columns, parts_[i]});
  }

  std::size_t OutputFor(Datum name) const {
    if (name.kind == Datum::kStr) {
      const auto found = std::ranges::find(plan_.names, name.text());
      if (found != plan_.names.end()) return found - plan_.names.begin();
    }
    if (plan_.unknown && (name.kind == Datum::kStr || name.is_none())) return *plan_.unknown;
    expr::Raise("ValueError", "there is no output " + expr::Repr(name));
  }

  const Plan& plan_;
  expr::Evaluator by_;
  std::vector<std::vector<Position>> parts_;
  std::vector<ColumnOutput> outs_;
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
  return AddBuiltIn<ExplodeOperator>(input, {exploded, cross, config["keep_errors"].AsBool()},
                                     Schema(std::move(fields)));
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

  std::vector schemas(names.size(), input.schema());
  schemas.push_back(ErrorSchema(input.schema()));
  const auto plan = std::make_shared<PartitionOperator::Plan>(by.expression, names, unknown,
                                                              config["keep_errors"].AsBool());
  const auto parts = AddRowOperator(input, plan, MakeFromPlan<PartitionOperator>, schemas);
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
                  return RowCollections{{"output", ReshuffleRows(inputs.at("input"))}};
                }});
}

}  // namespace joist::rows
