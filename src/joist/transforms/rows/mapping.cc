// Filter and MapToFields.

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/operators.h"
#include "joist/expr/values.h"
#include "joist/transforms/rows/column_operator.h"
#include "joist/transforms/rows/function.h"
#include "joist/transforms/rows/parts.h"

namespace joist::rows {
namespace {

using Position = ColumnBatch::Position;

// Most rows that raise do so for a null. Once one has, the rows with nulls are tried apart, so that
// the others go on together and not one by one.
class SiftingOperator : public ColumnOperator<exec::Operator> {
 public:
  SiftingOperator(const Step& step, exec::Host& host, bool keep_errors)
      : ColumnOperator(step, host, keep_errors), sifts_(keep_errors) {}

 protected:
  // To be called for each expression that Prepare runs.
  void Watch(const expr::Expression& expression) {
    FieldMask reads(step().inputs[0]->schema.size());
    expression.MarkFields(reads);
    for (std::size_t i = 0; i < reads.size(); ++i) {
      if (reads[i] && !std::ranges::contains(watched_, i)) watched_.push_back(i);
    }
  }

  // May raise, and has no effect outside the operator.
  virtual void Prepare(const ColumnBatch& batch) = 0;
  // For the batch that was prepared last.
  virtual void Emit(const ColumnBatch& batch) = 0;

 private:
  struct Failure {
    expr::Fault fault;
    std::string_view doing;
  };

  void Take(const ColumnBatch& batch) final {
    if (!sifts_ || batch.rows.size() == 1) {
      Prepare(batch);
      return Emit(batch);
    }
    if (bad_.empty() && !FailureOf(batch)) return Emit(batch);
    Sift(batch);
    // This may still raise, so it comes before anything is emitted.
    if (!good_.empty()) Prepare({batch.columns, good_});
    for (const auto& [row, failure] : bad_) {
      doing_ = failure.doing;
      Reject(batch, row, failure.fault);
    }
    if (!good_.empty()) Emit({batch.columns, good_});
  }

  void Sift(const ColumnBatch& batch) {
    good_.clear();
    bad_.clear();
    for (const Position& row : batch.rows) {
      const auto is_null = [&](std::size_t field) { return batch.columns[field][row].is_none(); };
      std::optional<Failure> failure;
      if (std::ranges::all_of(watched_, is_null)) {
        if (!of_nulls_) of_nulls_ = FailureOf({batch.columns, {&row, 1}});
        failure = of_nulls_;
      } else if (std::ranges::any_of(watched_, is_null)) {
        failure = FailureOf({batch.columns, {&row, 1}});
      }
      if (failure) {
        bad_.emplace_back(row, *std::move(failure));
      } else {
        good_.push_back(row);
      }
    }
  }

  std::optional<Failure> FailureOf(const ColumnBatch& batch) {
    try {
      Prepare(batch);
      return std::nullopt;
    } catch (expr::Fault& fault) {
      return Failure{std::move(fault), doing_};
    }
  }

  bool sifts_;
  std::vector<std::size_t> watched_;
  std::optional<Failure> of_nulls_;  // Of any row in which they are all null. Raising is slow.
  // Of the last batch that was sifted.
  std::vector<Position> good_;
  std::vector<std::pair<Position, Failure>> bad_;
};

class FilterOperator final : public SiftingOperator {
 public:
  struct Plan {
    expr::Expression keep;
    bool keep_errors;
  };

  FilterOperator(const Step& step, exec::Host& host, const Plan& plan)
      : SiftingOperator(step, host, plan.keep_errors),
        keep_(plan.keep),
        out_(output(0), step.outputs[0]->schema) {
    Watch(plan.keep);
  }

 private:
  void MarkReads(FieldMask& reads) override {
    keep_.expression().MarkFields(reads);
    for (std::size_t i = 0; i < reads.size(); ++i) reads[i] = reads[i] || out_.reads()[i];
  }

  void Prepare(const ColumnBatch& batch) override {
    const Datum* keep = Run(keep_, batch);
    std::size_t count = 0;
    for (const Position row : batch.rows) {
      kept_[count] = row;
      count += expr::Truth(keep[row]) ? 1 : 0;
    }
    kept_count_ = count;
  }

  void Emit(const ColumnBatch& batch) override {
    out_.Emit({batch.columns, std::span(kept_).first(kept_count_)});
  }

  expr::Evaluator keep_;
  ColumnOutput out_;
  std::array<Position, ColumnBatch::kCapacity> kept_{};
  std::size_t kept_count_ = 0;
};

class MapOperator final : public SiftingOperator {
 public:
  // An output field is a copy of an input field, or else computed.
  struct Source {
    std::optional<std::size_t> copied;
    std::optional<expr::Expression> computed;
  };
  struct Plan {
    std::vector<Source> sources;
    bool keep_errors;
  };

  MapOperator(const Step& step, exec::Host& host, const Plan& plan)
      : SiftingOperator(step, host, plan.keep_errors),
        schema_(step.outputs[0]->schema),
        out_(output(0), schema_),
        columns_(schema_.size()) {
    for (const Source& source : plan.sources) {
      slots_.push_back({.copied = source.copied});
      if (!source.computed) continue;
      slots_.back().evaluator.emplace(*source.computed);
      Watch(*source.computed);
    }
  }

 private:
  struct Slot {
    std::optional<std::size_t> copied;
    std::optional<expr::Evaluator> evaluator;
    // For values that need converting to their field's type.
    std::vector<Value> stored;
    std::vector<Datum> views;
  };

  // An unread field is computed all the same, since it may raise.
  void MarkReads(FieldMask& reads) override {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (slots_[i].evaluator) slots_[i].evaluator->expression().MarkFields(reads);
      if (slots_[i].copied && out_.reads()[i]) reads[*slots_[i].copied] = true;
    }
  }

  void Prepare(const ColumnBatch& batch) override {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      columns_[i] =
          slot.copied ? batch.columns[*slot.copied] : Compute(slot, schema_[i].type, batch);
    }
  }

  void Emit(const ColumnBatch& batch) override { out_.Emit({columns_, batch.rows}); }

  const Datum* Compute(Slot& slot, const FieldType& type, const ColumnBatch& batch) {
    const Datum* values = Run(*slot.evaluator, batch);
    const Datum first = values[batch.rows[0]];
    const bool is_narrow = type.kind > FieldType::kBool && type.kind < FieldType::kInt64;
    const auto is_alike = [&](Position row) { return values[row].kind == first.kind; };
    if (expr::IsStoredAs(first, type) && !is_narrow && std::ranges::all_of(batch.rows, is_alike)) {
      return values;
    }
    slot.stored.resize(ColumnBatch::kCapacity);
    slot.views.resize(ColumnBatch::kCapacity);
    for (const Position row : batch.rows) {
      slot.views[row] = values[row];
      if (expr::IsStoredAs(values[row], type)) continue;
      expr::Store(values[row], type, slot.stored[row]);
      slot.views[row] = Datum::Of(slot.stored[row], type);
    }
    return slot.views.data();
  }

  Schema schema_;
  ColumnOutput out_;
  std::vector<Slot> slots_;
  std::vector<const Datum*> columns_;
};

RowCollections ExpandFilter(Pipeline& /*pipeline*/, const Row& config,
                            const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const Function keep = Function::Parse(ParseSetting(config, "keep"), input.schema(), config);
  return AddBuiltIn<FilterOperator>(input, {keep.expression, config["keep_errors"].AsBool()},
                                    input.schema());
}

RowCollections ExpandMap(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const Schema schema = input.schema();
  const std::vector<std::size_t> dropped = FieldsIn(schema, config, "drop");
  const bool append = config["append"].AsBool();
  if (!dropped.empty() && !append) throw SettingError({"drop"}, "drop needs \"append: true\"");

  std::vector<Field> fields;
  MapOperator::Plan plan{.keep_errors = config["keep_errors"].AsBool()};
  for (std::size_t i = 0; append && i < schema.size(); ++i) {
    if (std::ranges::contains(dropped, i)) continue;
    fields.push_back(schema[i]);
    plan.sources.push_back({.copied = i});
  }
  const YamlNode given = ParseSetting(config, "fields");
  for (const YamlNode::Entry& entry : given.entries()) {
    if (std::ranges::contains(fields, entry.name(), &Field::name)) {
      entry.key.Fail(Formatted("the input has a field \"{}\" already", entry.name()),
                     "to replace it, list it under \"drop\"");
    }
    const Function function = Function::Parse(entry.value, schema, config);
    fields.push_back({entry.name(), function.StoredType()});
    MapOperator::Source& source = plan.sources.emplace_back();
    if (!function.declared) source.copied = function.expression.field();
    if (!source.copied) source.computed = function.expression;
  }
  if (fields.empty()) throw SettingError({"fields"}, "MapToFields would give rows with no fields");
  return AddBuiltIn<MapOperator>(input, std::move(plan), Schema(std::move(fields)));
}

}  // namespace

void RegisterMapping(Registry& registry) {
  registry.Add({.name = "Filter",
                .description = "Keeps the rows for which a function is true.",
                .config = {{"keep", AnyType(), "A function of the row."},
                           LanguageSetting(),
                           KeepErrorsSetting()},
                .inputs = {"input"},
                .outputs = {"output", "errors"},
                .expand = ExpandFilter});
  registry.Add({.name = "MapToFields",
                .description = "Makes a new row of each row.",
                .config = {{"fields", AnyType().Nullable(),
                            "A map from each new field's name to a function of the row."},
                           {"append", BoolType(),
                            "Whether the input's fields are kept, before the new ones.", false},
                           {"drop", FieldType::ArrayOf(StringType()),
                            "With append, the input's fields to leave out.", Value::List()},
                           LanguageSetting(),
                           KeepErrorsSetting()},
                .inputs = {"input"},
                .outputs = {"output", "errors"},
                .expand = ExpandMap});
}

}  // namespace joist::rows
