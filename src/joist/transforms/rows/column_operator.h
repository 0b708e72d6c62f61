#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "joist/exec/column_receiver.h"
#include "joist/exec/operator.h"
#include "joist/expr/expression.h"
#include "joist/formats/datums.h"
#include "joist/transforms/rows/row_step.h"

namespace joist::rows {

// Takes rows apart into the columns that are read.
class Transposer {
 public:
  Transposer(Schema schema, const FieldMask& reads);

  // At most ColumnBatch::kCapacity rows.
  ColumnBatch Load(std::span<const Row> rows);

 private:
  Schema schema_;
  std::vector<std::vector<Datum>> storage_;
  std::vector<const Datum*> columns_;
};

// Appends bytes that are the same for equal values. `out.is_key` must be set.
void EncodeKey(Datum key, const FieldType& type, expr::Arena& arena, ByteWriter& out);

// Shows the fields of a row that the batch has.
std::string DescribeRow(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema);

// Passes batches on: as they are if the steps that follow take columns, and else as rows.
class ColumnOutput {
 public:
  ColumnOutput(exec::Emitter& emitter, Schema schema) : rows_(emitter), schema_(schema) {}

  // Only once the stage is connected.
  const FieldMask& reads() { return receivers().reads(); }
  void Emit(const ColumnBatch& batch);

 private:
  const exec::ColumnReceivers& receivers();

  Output<Row> rows_;
  Schema schema_;
  std::optional<exec::ColumnReceivers> receivers_;
};

// Gathers rows of Datums into batches. What they point to must last until the next Flush().
class RowBatcher {
 public:
  RowBatcher(exec::Emitter& emitter, Schema schema) : out_(emitter, schema) {}

  const FieldMask& reads() { return out_.reads(); }

  void Add(std::span<const Datum> row) {
    if (columns_.empty()) [[unlikely]]
      Start();
    for (Column& column : read_) column.values[count_] = row[column.field];
    if (++count_ == ColumnBatch::kCapacity) Flush();
  }
  void Flush() { out_.Emit({columns_, ColumnBatch::FirstRows(std::exchange(count_, 0))}); }

 private:
  struct Column {
    std::size_t field;
    std::vector<Datum> values;
  };

  void Start();

  ColumnOutput out_;
  std::vector<Column> read_;
  std::vector<const Datum*> columns_;
  std::size_t count_ = 0;
};

// An operator that works on columns, whichever way its rows come. A batch on which it raises is
// tried again row by row. `Base` is exec::Operator, or derives from it.
template <typename Base>
class ColumnOperator : public Base, public exec::ColumnReceiver {
 public:
  // With `keep_errors`, the step's last output takes the rows that raise.
  ColumnOperator(const Step& step, exec::Host& host, bool keep_errors)
      : Base(step, host), schema_(step.inputs[0]->schema), keep_errors_(keep_errors) {}

  FieldMask Reads() final {
    FieldMask reads(schema_.size(), keep_errors_);
    MarkReads(reads);
    return reads;
  }

  // A delivery of no rows gives the batch its metadata, and its errors their step.
  void ReceiveColumns(const ColumnBatch& batch, const Meta& meta) final {
    const exec::Run run{.meta = meta};
    given_ = &batch;
    this->Receive({no_rows_, {&run, 1}});
  }

 protected:
  virtual void MarkReads(FieldMask& reads) = 0;
  // If it raises, it must have had no effect.
  virtual void Take(const ColumnBatch& batch) = 0;

  const Datum* Run(expr::Evaluator& evaluator, const ColumnBatch& batch) {
    doing_ = evaluator.expression().text();
    return evaluator.Run(batch);
  }

  // Sends a row to the errors, or ends the job.
  void Reject(const ColumnBatch& batch, ColumnBatch::Position position, const expr::Fault& fault) {
    if (!keep_errors_) {
      ThrowFault(
          fault, doing_,
          rows_ != nullptr ? Describe(rows_[position]) : DescribeRow(batch, position, schema_));
    }
    Row row;
    formats::Assemble(batch, position, schema_, row);
    Output<Row> errors(this->output(this->step().outputs.size() - 1));
    EmitError(row, fault, doing_, errors);
  }

  std::string_view doing_;

 private:
  void Process(const exec::Delivery& delivery, std::size_t end) final {
    rows_ = nullptr;
    if (given_ != nullptr) return Try(*std::exchange(given_, nullptr));
    if (!transposer_) transposer_.emplace(schema_, Reads());
    for (std::size_t& first = this->cursor_; first < end;) {
      const std::span rows(Batch<Row>::ItemsOf(delivery.batch) + first,
                           std::min(end - first, ColumnBatch::kCapacity));
      rows_ = rows.data();
      Try(transposer_->Load(rows));
      first += rows.size();
    }
  }

  void Try(const ColumnBatch& batch) {
    try {
      return Take(batch);
    } catch (const expr::Fault& fault) {
      if (batch.rows.size() == 1) return Reject(batch, batch.rows[0], fault);
    }
    for (const ColumnBatch::Position& position : batch.rows) Try({batch.columns, {&position, 1}});
  }

  Schema schema_;
  bool keep_errors_;
  const ColumnBatch* given_ = nullptr;
  const Row* rows_ = nullptr;  // That the batch was made of, if it came as rows.
  std::optional<Transposer> transposer_;
  Batch<Row> no_rows_{0};
};

// For an operator that is made from its step's `fn`, an Operator::Plan.
template <typename Operator>
std::unique_ptr<exec::Operator> MakeFromPlan(const Step& step, exec::Host& host) {
  return std::make_unique<Operator>(step, host, *static_cast<const Operator::Plan*>(step.fn.get()));
}

// Adds such an operator with the outputs of a built-in: rows, and errors.
template <typename Operator>
RowCollections AddBuiltIn(const PCollection<Row>& input, typename Operator::Plan plan,
                          Schema output) {
  const auto outputs =
      AddRowOperator(input, std::make_shared<typename Operator::Plan>(std::move(plan)),
                     MakeFromPlan<Operator>, std::array{output, ErrorSchema(input.schema())});
  return {{"output", outputs[0]}, {"errors", outputs[1]}};
}

}  // namespace joist::rows
