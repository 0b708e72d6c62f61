#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "joist/exec/column_receiver.h"
#include "joist/exec/operator.h"
#include "joist/expr/expression.h"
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

// Overwrites `row` with one of a batch that has all its columns.
void Assemble(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema, Row& row);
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

  std::string_view doing_;

 private:
  void Process(const exec::Delivery& delivery, std::size_t end) final {
    if (given_ != nullptr) return Try(*std::exchange(given_, nullptr), nullptr);
    if (!transposer_) transposer_.emplace(schema_, Reads());
    for (std::size_t& first = this->cursor_; first < end;) {
      const std::span rows(Batch<Row>::ItemsOf(delivery.batch) + first,
                           std::min(end - first, ColumnBatch::kCapacity));
      Try(transposer_->Load(rows), rows.data());
      first += rows.size();
    }
  }

  void Try(const ColumnBatch& batch, const Row* rows) {
    try {
      return Take(batch);
    } catch (const expr::Fault& fault) {
      if (batch.rows.size() == 1) return Reject(batch, rows, fault);
    }
    for (const ColumnBatch::Position& position : batch.rows)
      Try({batch.columns, {&position, 1}}, rows);
  }

  void Reject(const ColumnBatch& batch, const Row* rows, const expr::Fault& fault) {
    const ColumnBatch::Position position = batch.rows[0];
    if (!keep_errors_) {
      ThrowFault(
          fault, doing_,
          rows != nullptr ? Describe(rows[position]) : DescribeRow(batch, position, schema_));
    }
    Row row;
    Assemble(batch, position, schema_, row);
    Output<Row> errors(this->output(this->step().outputs.size() - 1));
    EmitError(row, fault, doing_, errors);
  }

  Schema schema_;
  bool keep_errors_;
  const ColumnBatch* given_ = nullptr;
  std::optional<Transposer> transposer_;
  Batch<Row> no_rows_{0};
};

}  // namespace joist::rows
