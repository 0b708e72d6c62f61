#include <array>
#include <cstring>
#include <memory>
#include <utility>

#include "joist/base/format.h"
#include "joist/exec/combine_operator.h"
#include "joist/exec/timed_columns.h"
#include "joist/expr/types.h"
#include "joist/expr/values.h"
#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/rows/aggregate.h"
#include "joist/transforms/rows/column_operator.h"
#include "joist/transforms/rows/count_by.h"
#include "joist/transforms/rows/function.h"
#include "joist/transforms/rows/parts.h"
#include "joist/transforms/rows/repeats.h"

namespace joist::rows {
namespace {

using Partial = KV<Bytes, Bytes>;  // A group's key, and its accumulators end to end.

// A single text or integer, with no window, is its own key and needs no copy.
enum class KeyForm { kEncoded, kText, kInteger };
// Alone it is the key of a null text. It is put before a text that starts with it.
constexpr std::string_view kTextEscape = "\xFF";

struct Plan {
  std::vector<std::size_t> keys;
  KeyForm form = KeyForm::kEncoded;
  std::vector<expr::Expression> values;
  std::vector<Aggregate> aggregates;
  Schema output;
};

using AllAccumulators = std::vector<std::unique_ptr<Accumulators>>;

AllAccumulators MakeAccumulators(const Plan& plan) {
  AllAccumulators all;
  for (const Aggregate& aggregate : plan.aggregates) all.push_back(aggregate.make());
  return all;
}

class Precombine final : public ColumnOperator<exec::CombineOperatorBase>,
                         public exec::IgnoresTimestamps {
 public:
  static std::unique_ptr<Operator> Make(const Step& step, exec::Host& host) {
    return std::make_unique<Precombine>(step, host);
  }

  Precombine(const Step& step, exec::Host& host)
      : ColumnOperator(step, host, /*keep_errors=*/false),
        plan_(*static_cast<const Plan*>(step.fn.get())),
        evaluators_(plan_.values.begin(), plan_.values.end()),
        values_(plan_.values.size()),
        accumulators_(MakeAccumulators(plan_)),
        out_(output(0)) {}

  // Timestamps cut rows into runs of one, but only their windows count here.
  void Receive(const exec::Delivery& delivery) override {
    if (raw_keys() || delivery.runs.size() < 2) return ColumnOperator::Receive(delivery);
    runs_.clear();
    for (const exec::Run& run : delivery.runs) {
      if (runs_.empty() || runs_.back().end != run.begin ||
          runs_.back().meta.window != run.meta.window) {
        runs_.push_back(run);
      }
      runs_.back().end = run.end;
    }
    ColumnOperator::Receive({delivery.batch, runs_});
  }

 private:
  void MarkReads(FieldMask& reads) override {
    for (const std::size_t key : plan_.keys) reads[key] = true;
    for (const expr::Expression& value : plan_.values) value.MarkFields(reads);
  }

  void Take(const ColumnBatch& batch) override {
    if (one_at_a_time_ && batch.rows.size() > 1) {
      for (const auto& row : batch.rows) Take({batch.columns, {&row, 1}});
      return;
    }
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = Run(evaluators_[i], batch);
    const std::uint32_t* groups =
        plan_.form == KeyForm::kEncoded ? NumberAny(batch) : NumberPlain(batch);
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      doing_ = plan_.values[i].text();
      accumulators_[i]->Grow(table_.size());
      // This may raise halfway, but then does so again for the row alone, which ends the bundle.
      accumulators_[i]->Add(values_[i], batch.rows, groups);
      bytes += accumulators_[i]->bytes();
    }
    EmitIfFull(bytes);
  }

  const std::uint32_t* NumberPlain(const ColumnBatch& batch) {
    arena_.Reset();
    keys_.resize(batch.rows.size());
    const Datum* column = batch.columns[plan_.keys[0]];
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const Datum& key = column[batch.rows[i]];
      if (plan_.form == KeyForm::kInteger) {
        keys_[i] = {reinterpret_cast<const char*>(&key.as), key.is_none() ? 0 : sizeof key.as};
      } else if (key.is_none()) {
        keys_[i] = kTextEscape;
      } else if (key.text().starts_with(kTextEscape[0])) [[unlikely]] {
        keys_[i] = arena_.Keep(std::string(kTextEscape).append(key.text())).text();
      } else {
        keys_[i] = key.text();
      }
    }
    return Number(keys_);
  }

  const std::uint32_t* NumberAny(const ColumnBatch& batch) {
    const Schema schema = step().inputs[0]->schema;
    const std::span<const ColumnBatch::Position> distinct = repeats_.Find(batch, plan_.keys);
    for (const ColumnBatch::Position row : distinct) {
      for (const std::size_t field : plan_.keys) {
        EncodeKey(batch.columns[field][row], schema[field].type, arena_, encoded_);
      }
      EndKey();
    }
    return repeats_.Spread(NumberEncoded());
  }

  void EmitAccumulator(std::string_view key, std::size_t number) override {
    constexpr std::size_t kWindowBytes = 16;
    partial_.Clear();
    for (const auto& accumulators : accumulators_) accumulators->Encode(number, partial_);
    out_.Slot().key.assign(key.substr(0, key.size() - (raw_keys() ? 0 : kWindowBytes)));
    out_.Slot().value.assign(partial_.view());
    out_.Commit();
  }

  void ClearAccumulators() override {
    for (const auto& accumulators : accumulators_) accumulators->Clear();
  }

  const Plan& plan_;
  std::vector<expr::Evaluator> evaluators_;
  std::vector<const Datum*> values_;
  AllAccumulators accumulators_;
  expr::Arena arena_;
  Repeats repeats_;
  ByteWriter partial_;
  Output<Partial> out_;
  std::vector<exec::Run> runs_;
};

class MergeFn {
 public:
  explicit MergeFn(std::shared_ptr<const Plan> plan)
      : plan_(std::move(plan)), totals_(MakeAccumulators(*plan_)) {}
  MergeFn(const MergeFn& other) : MergeFn(other.plan_) {}
  MergeFn(MergeFn&&) = default;

  void Process(const KV<Bytes, Iterable<Bytes>>& group, Output<Row>& out) {
    if (group.value.empty()) return;
    const std::span<const Field> fields = plan_->output.fields();
    Row& row = out.Slot();
    row.Reuse(plan_->output);
    std::size_t field = 0;
    try {
      for (ByteReader key(group.key); field < plan_->keys.size(); ++field) {
        expr::Store(DecodeKey(key, fields[field].type), fields[field].type, row[field]);
      }
      for (const std::string_view partial : Iterable<std::string_view>(group.value.encoded())) {
        ByteReader in(partial);
        for (const auto& total : totals_) total->Merge(in);
      }
      for (const auto& total : totals_) {
        total->Extract(fields[field].type, row[field]);
        ++field;
      }
    } catch (const expr::Fault& fault) {
      for (std::size_t i = field; i < fields.size(); ++i) row[i] = Value();
      ThrowFault(fault, fields[std::min(field, fields.size() - 1)].name, Describe(row));
    }
    out.Commit();
  }

 private:
  Datum DecodeKey(ByteReader& in, const FieldType& type) {
    std::string_view key = in.rest();
    if (plan_->form == KeyForm::kText) {
      if (key == kTextEscape) return {};
      if (key.starts_with(kTextEscape)) key.remove_prefix(1);
      return Datum::Text(key, type.kind == FieldType::kBytes ? Datum::kBytes : Datum::kStr);
    }
    if (plan_->form == KeyForm::kInteger) {
      return key.empty() ? Datum() : Datum::Int(std::byteswap(in.BigEndian<std::int64_t>()));
    }
    arena_.Reset();
    return expr::DecodeDatum(in, arena_);
  }

  std::shared_ptr<const Plan> plan_;
  AllAccumulators totals_;
  expr::Arena arena_;
};
static_assert(std::endian::native == std::endian::little, "an integer key is its bytes in memory");

KeyForm FormOf(std::span<const Field> keys, const Windowing& windowing) {
  if (keys.size() != 1 || !windowing.fn.is_global()) return KeyForm::kEncoded;
  const Datum sample{expr::KindOf(keys[0].type)};
  return sample.is_text()             ? KeyForm::kText
         : sample.kind == Datum::kInt ? KeyForm::kInteger
                                      : KeyForm::kEncoded;
}

// An entry is "NAME: FN", which reads the field NAME, or "NAME: {value: ..., fn: FN}".
Field AddAggregate(const YamlNode::Entry& entry, Schema schema, const Row& config, Plan& plan) {
  const bool is_map = entry.value.is_map();
  if (is_map) entry.value.AllowKeys({"value", "fn"});
  const YamlNode* value = is_map ? entry.value.Find("value") : nullptr;
  const YamlNode& fn = is_map ? entry.value.Get("fn") : entry.value;
  const YamlNode& name = fn.is_map() ? fn.Get("type") : fn;
  const Function function = Function::Parse(value != nullptr ? *value : entry.key, schema, config);
  const Aggregate& aggregate =
      plan.aggregates.emplace_back(Aggregate::Find(name, function.StoredType()));
  if (fn.is_map()) fn.AllowKeys({"type"});
  // A count looks at no value, so a field that it names need not be read.
  const bool unread = name.AsString() == "count" && function.expression.field();
  plan.values.push_back(unread ? expr::Expression::Compile("None", Schema()) : function.expression);
  return {entry.name(), aggregate.result};
}

PCollection<Row> Combine(const PCollection<Row>& input, const std::shared_ptr<const Plan>& plan) {
  const auto precombine = [&](const PCollection<Row>& rows) {
    const Step step{.inputs = {rows.collection()},
                    .fn = plan,
                    .make_operator = Precombine::Make,
                    .holds_table = true};
    return PCollection<Partial>(
        rows.pipeline().AddStep(step, {ElementType::Of<Partial>()}).outputs[0]);
  };
  const auto merged = input | Composite("Precombine", precombine) | GroupByKey() |
                      ParDo(MergeFn(plan)).Named("Merge");
  return merged.WithSchema(plan->output);
}

RowCollections Expand(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const PCollection<Row>& input = inputs.at("input");
  const auto plan = std::make_shared<Plan>(FieldsIn(input.schema(), config, "group_by"));
  std::vector<Field> fields;
  for (const std::size_t key : plan->keys) fields.push_back(input.schema()[key]);
  plan->form = FormOf(fields, input.windowing());
  const YamlNode combine = ParseSetting(config, "combine");
  for (const YamlNode::Entry& entry : combine.entries()) {
    if (std::ranges::contains(fields, entry.name(), &Field::name)) {
      entry.key.Fail(Formatted("\"{}\" is a key of the groups too", entry.name()),
                     "give the result another name");
    }
    fields.push_back(AddAggregate(entry, input.schema(), config, *plan));
  }
  if (fields.empty()) combine.Fail("Combine would give rows with no fields");
  plan->output = Schema(std::move(fields));

  return {{"output", Combine(input, plan)}};
}

}  // namespace

PCollection<Row> CountBy(const PCollection<Row>& rows, const std::vector<std::size_t>& fields) {
  const auto plan = std::make_shared<Plan>(fields);
  std::vector<Field> output;
  output.reserve(fields.size() + 1);
  for (const std::size_t key : fields) {
    output.push_back({Formatted("key{}", output.size()), rows.schema()[key].type});
  }
  plan->form = FormOf(output, rows.windowing());
  plan->values = {expr::Expression::Compile("None", Schema())};
  plan->aggregates = {Aggregate::Counting()};
  output.push_back({"count", plan->aggregates[0].result});
  plan->output = Schema(std::move(output));
  return Combine(rows, plan);
}

void RegisterCombine(Registry& registry) {
  registry.Add(
      {.name = "Combine",
       .description = "Gives one row for each group in each window: its keys, then its aggregates.",
       .config = {{"group_by", FieldType::ArrayOf(StringType()),
                   "The fields that make a group. None makes one group.", Value::List()},
                  {"combine", AnyType(),
                   "A map from each result's name to {value: FUNCTION, fn: FN}, or just to FN for "
                   "the field "
                   "of that name. FN is sum, min, max, mean, count, any, all, group or concat."},
                  LanguageSetting()},
       .inputs = {"input"},
       .outputs = {"output"},
       .expand = Expand});
}

}  // namespace joist::rows
