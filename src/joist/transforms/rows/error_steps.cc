// ValidateWithSchema, StripErrorMetadata and HandleErrors.

#include <cstdint>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/expr/text.h"
#include "joist/expr/values.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/core/window_into.h"
#include "joist/transforms/rows/column_operator.h"
#include "joist/transforms/rows/json_schema.h"
#include "joist/transforms/rows/parts.h"

namespace joist::rows {
namespace {

class ValidateOperator final : public ColumnOperator<exec::Operator> {
 public:
  struct Plan {
    JsonSchema rules;
    bool keep_errors;
  };

  ValidateOperator(const Step& step, exec::Host& host, const Plan& plan)
      : ColumnOperator(step, host, plan.keep_errors),
        plan_(plan),
        fields_(step.inputs[0]->schema.fields()),
        out_(output(0), step.inputs[0]->schema) {
    for (const Field& field : fields_)
      items_.append_range(std::array{Datum::Text(field.name), Datum()});
  }

 private:
  void MarkReads(FieldMask& reads) override { reads.assign(reads.size(), true); }

  // Bad rows may be many, so they are set aside here, which costs less than raising.
  void Take(const ColumnBatch& batch) override {
    good_.clear();
    bad_.clear();
    for (const ColumnBatch::Position row : batch.rows) {
      arena_.Reset();
      for (std::size_t i = 0; i < fields_.size(); ++i) {
        items_[2 * i + 1] = expr::Expand(batch.columns[i][row], fields_[i].type, arena_);
      }
      if (auto why = plan_.rules.Violation(Datum::Items(Datum::kRow, items_))) {
        bad_.emplace_back(row, *std::move(why));
      } else {
        good_.push_back(row);
      }
    }
    for (auto& [row, why] : bad_) Reject(batch, row, {"ValidationError", std::move(why)});
    out_.Emit({batch.columns, good_});
  }

  const Plan& plan_;
  std::span<const Field> fields_;
  ColumnOutput out_;
  expr::Arena arena_;
  std::vector<Datum> items_;
  std::vector<ColumnBatch::Position> good_;
  std::vector<std::pair<ColumnBatch::Position, std::string>> bad_;
};

RowCollections ExpandValidate(Pipeline& /*pipeline*/, const Row& config,
                              const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const YamlNode setting = ParseSetting(config, "schema");
  const JsonSchema schema(setting);
  if (const YamlNode* required = setting.is_map() ? setting.Find("required") : nullptr) {
    for (const YamlNode& name : required->items()) FieldAt(input.schema(), name);
  }
  return AddBuiltIn<ValidateOperator>(input, {schema, config["keep_errors"].AsBool()},
                                      input.schema());
}

RowCollections ExpandStrip(Pipeline& /*pipeline*/, const Row& /*config*/,
                           const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  for (const char* name : {"failed_row", "element", "record"}) {
    const auto field = input.schema().Find(name);
    if (!field || input.schema()[*field].type.kind != FieldType::kRow) continue;
    const auto body = [at = *field](const Row& row, RowStep::Outputs out, Context&) {
      out[0](row[at].AsRow());
    };
    return {{"output", RowStep{body, {input.schema()[*field].type.schema}}.Apply(input)[0]}};
  }
  throw UsageError("the input of StripErrorMetadata is not an error output",
                   {.cause = "it has no row in a field \"element\""});
}

// What went wrong, from a string or from a row with a cause and a detail.
expr::Fault FaultIn(const Value& error) {
  if (!std::holds_alternative<Row>(error.variant())) return {"error", error.AsString()};
  return {error.AsRow()["cause"].AsString(), error.AsRow()["detail"].AsString()};
}

// A transform's bad rows as {element, msg, stack}. They may be so already, or end in a field
// "error", or have a cause and a detail themselves.
PCollection<Row> InBeamsForm(const PCollection<Row>& errors) {
  const Schema schema = errors.schema();
  if (schema.Find("element") && schema.Find("msg")) return errors;
  const bool appended = schema.size() > 0 && schema.fields().back().name == "error";
  if (!appended) schema.IndexOf("cause"), schema.IndexOf("detail");
  const Schema element({schema.fields().begin(), schema.fields().end() - (appended ? 1 : 0)});
  const auto body = [=](const Row& row, RowStep::Outputs out, Context& /*context*/) {
    Row failed = row;
    failed.Reuse(element);
    EmitError(failed, appended ? FaultIn(row[element.size()]) : FaultIn(row), "", out[0]);
  };
  const Pipeline::Scope scope(errors.pipeline(), "Describe");
  return RowStep{body, {ErrorSchema(element)}}.Apply(errors)[0];
}

struct CountFn {
  void Process(const Row& /*row*/, Output<std::int64_t>& /*out*/) { ++count; }
  void FinishBundle(Output<std::int64_t>& out) { out(std::exchange(count, 0)); }

  std::int64_t count = 0;
};

PCollection<std::int64_t> Counts(const PCollection<Row>& rows) {
  if (!rows.bounded()) throw SettingError({"threshold"}, "a threshold needs an input that ends");
  const PCollection<Row> global =
      rows.windowing().fn.is_global() ? rows : rows | WindowInto(GlobalWindows());
  return global | ParDo(CountFn()).Named("Count");
}

struct ThresholdFn {
  void Process(const std::string& /*impulse*/, const Iterable<std::int64_t>& bad_counts,
               const Iterable<std::int64_t>& all_counts) const {
    std::int64_t bad = 0;
    std::int64_t all = 0;
    for (const std::int64_t count : bad_counts) bad += count;
    for (const std::int64_t count : all_counts) all += count;
    if (bad == 0 || static_cast<double>(bad) / static_cast<double>(all) <= threshold) return;
    throw Error(Formatted("{} of {} failed, which is above the threshold of {}", FormatCount(bad),
                          CountOf(all, "row"), threshold));
  }

  double threshold;
};

void FailOnAny(const PCollection<Row>& errors) {
  const auto body = [](const Row& row, RowStep::Outputs /*out*/, Context& /*context*/) {
    const bool traced =
        row.schema().Find("stack") && !row["stack"].is_null() && !row["stack"].AsString().empty();
    throw Error(row[traced ? "stack" : "msg"].AsString(),
                {.element = Describe(row["element"]),
                 .help = "to go on past bad rows, give the transform error_handling"});
  };
  RowStep{body}.Apply(errors);
}

RowCollections ExpandHandle(Pipeline& pipeline, const Row& config, const RowCollections& inputs) {
  std::vector<PCollection<Row>> errors;
  std::vector<PCollection<std::int64_t>> totals;
  const Value& threshold = config["threshold"];
  for (const auto& [name, rows] : inputs) {
    if (name.starts_with("errors")) {
      errors.push_back(InBeamsForm(rows));
    } else if (!threshold.is_null()) {
      totals.push_back(Counts(rows));
    }
  }
  if (errors.empty()) throw UsageError("HandleErrors needs an input named \"errors\"");
  const PCollection<Row> all = errors.size() == 1 ? errors[0] : FlattenRows(errors);
  if (threshold.is_null()) return {{"output", all}};
  if (!(threshold.AsDouble() >= 0 && threshold.AsDouble() <= 1)) {
    throw SettingError({"threshold"}, "the threshold is a share from 0 to 1, such as 0.05");
  }
  if (totals.empty()) {
    FailOnAny(all);
  } else {
    const auto check = ParDo(ThresholdFn{threshold.AsDouble()}, AsIterable(Counts(all)),
                             AsIterable(totals | Flatten()));
    pipeline | Impulse() | check.Named("Threshold");
  }
  return {{"output", all}};
}

}  // namespace

void RegisterErrorSteps(Registry& registry) {
  registry.Add(
      {.name = "ValidateWithSchema",
       .description = "Checks each row against a JSON schema. A null field counts as absent.",
       .config = {{"schema", AnyType(), "A JSON schema, without $ref."}, KeepErrorsSetting()},
       .inputs = {"input"},
       .outputs = {"output", "errors"},
       .expand = ExpandValidate});
  registry.Add({.name = "StripErrorMetadata",
                .description = "Gives the rows that failed, from the rows of an error output.",
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = ExpandStrip});
  registry.Add(
      {.name = "HandleErrors",
       .description =
           "What error_handling stands for. Gives the rows of the inputs whose names start with "
           "\"errors\" as {element, msg, stack}, and can fail the job on their number.",
       .config = {{"threshold", FieldType{FieldType::kDouble}.Nullable(),
                   "The most bad rows, as a share of the rows of the other inputs. With no other "
                   "input, the first bad row fails the job."}},
       .outputs = {"output"},
       .any_inputs = true,
       .expand = ExpandHandle});
}

}  // namespace joist::rows
