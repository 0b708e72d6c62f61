#include "joist/transforms/rows/row_step.h"

#include <utility>

#include "joist/base/format.h"
#include "joist/exec/operator.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/rows/parts.h"

namespace joist::rows {
namespace {

class RowOperator final : public exec::Operator {
 public:
  static std::unique_ptr<Operator> Make(const Step& step, exec::Host& host) {
    return std::make_unique<RowOperator>(step, host);
  }

  RowOperator(const Step& step, exec::Host& host)
      : Operator(step, host), plan_(*static_cast<const RowStep*>(step.fn.get())) {
    for (std::size_t i = 0; i < step.outputs.size(); ++i) outputs_.emplace_back(output(i));
  }

 private:
  void Process(const exec::Delivery& delivery, std::size_t end) override {
    for (const Row* rows = Batch<Row>::ItemsOf(delivery.batch); cursor_ < end; ++cursor_) {
      try {
        plan_.body(rows[cursor_], outputs_, context());
      } catch (const expr::Fault& fault) {
        if (!plan_.keep_errors) ThrowFault(fault, plan_.doing);
        EmitError(rows[cursor_], fault, plan_.doing, outputs_.back());
      }
    }
  }

  RowStep plan_;
  std::vector<Output<Row>> outputs_;
};

std::string Trace(const expr::Fault& fault, std::string_view doing) {
  return Formatted("{}: {}{}{}", fault.type, fault.message, doing.empty() ? "" : ", in: ", doing);
}

}  // namespace

Schema ErrorSchema(Schema element) {
  return Schema(
      {{"element", FieldType::RowOf(element)}, {"msg", StringType()}, {"stack", StringType()}});
}

void EmitError(const Row& row, const expr::Fault& fault, std::string_view doing,
               Output<Row>& errors) {
  thread_local Schema schema;
  if (schema.size() == 0 || schema[0].type.schema != row.schema())
    schema = ErrorSchema(row.schema());
  const std::string message =
      Formatted("{}({})", fault.type, expr::Repr(Datum::Text(fault.message)));
  errors(Row(schema, {row, message, Trace(fault, doing)}));
}

void ThrowFault(const expr::Fault& fault, std::string_view doing, std::string element) {
  throw Error(Trace(fault, doing), {.element = std::move(element)});
}

std::vector<PCollection<Row>> AddRowOperator(const PCollection<Row>& input,
                                             std::shared_ptr<const void> plan,
                                             Step::MakeOperator* make,
                                             std::span<const Schema> outputs) {
  const Step& step = input.pipeline().AddStep(
      {.inputs = {input.collection()}, .fn = std::move(plan), .make_operator = make},
      std::vector(outputs.size(), ElementType::Of<Row>()));
  std::vector<PCollection<Row>> collections;
  collections.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    collections.push_back(PCollection<Row>(step.outputs[i]).WithSchema(outputs[i]));
  }
  return collections;
}

std::vector<PCollection<Row>> RowStep::Apply(const PCollection<Row>& input) const {
  std::vector<Schema> all = outputs;
  all.push_back(ErrorSchema(input.schema()));
  return AddRowOperator(input, std::make_shared<RowStep>(*this), RowOperator::Make, all);
}

RowCollections RowStep::ApplyAsBuiltIn(const PCollection<Row>& input) const {
  const std::vector<PCollection<Row>> results = Apply(input);
  return {{"output", results[0]}, {"errors", results[1]}};
}

PCollection<Row> Conform(const PCollection<Row>& rows, Schema schema) {
  if (rows.schema() == schema) return rows;
  std::vector<std::optional<std::size_t>> sources;
  for (const Field& field : schema.fields()) sources.push_back(rows.schema().Find(field.name));
  const auto body = [=](const Row& row, RowStep::Outputs out, Context& /*context*/) {
    Row& result = out[0].Slot();
    result.Reuse(schema);
    expr::Arena arena;
    for (std::size_t i = 0; i < schema.size(); ++i) {
      Datum value;
      if (sources[i]) {
        const FieldType& type = row.schema()[*sources[i]].type;
        value = expr::Expand(Datum::Of(row[*sources[i]], type), type, arena);
      }
      expr::Store(value, schema[i].type, result[i]);
    }
    out[0].Commit();
  };
  const Pipeline::Scope scope(rows.pipeline(), "Conform");
  return RowStep{body, {schema}}.Apply(rows)[0];
}

PCollection<Row> FlattenRows(const std::vector<PCollection<Row>>& inputs) {
  FieldType all = expr::NoType();
  for (const PCollection<Row>& input : inputs)
    all = expr::Unify(all, FieldType::RowOf(input.schema()));
  for (const Field& field : all.schema.fields()) {
    if (expr::StoredType(field.type)) continue;
    throw UsageError(Formatted("the field \"{}\" has different types in the inputs", field.name),
                     {.help = "convert it with MapToFields first"});
  }
  std::vector<PCollection<Row>> conformed;
  conformed.reserve(inputs.size());
  for (const PCollection<Row>& input : inputs) conformed.push_back(Conform(input, all.schema));
  return conformed | Flatten();
}

}  // namespace joist::rows
