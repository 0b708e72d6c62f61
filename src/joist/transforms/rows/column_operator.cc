#include "joist/transforms/rows/column_operator.h"

#include "joist/expr/values.h"

namespace joist::rows {

Transposer::Transposer(Schema schema, const FieldMask& reads)
    : schema_(schema), storage_(schema.size()), columns_(schema.size()) {
  for (std::size_t field = 0; field < schema.size(); ++field) {
    if (reads[field]) storage_[field].resize(1);
  }
}

ColumnBatch Transposer::Load(std::span<const Row> rows) {
  for (const Row& row : rows) {
    if (row.schema() == schema_) continue;
    throw Error("a row has the schema " + row.schema().ToString() + " where " + schema_.ToString() +
                " was declared");
  }
  for (std::size_t field = 0; field < storage_.size(); ++field) {
    std::vector<Datum>& column = storage_[field];
    if (column.empty()) continue;
    if (column.size() < rows.size()) column.resize(rows.size());
    const FieldType& type = schema_[field].type;
    for (std::size_t i = 0; i < rows.size(); ++i) column[i] = Datum::Of(rows[i][field], type);
    columns_[field] = column.data();
  }
  return {columns_, ColumnBatch::FirstRows(rows.size())};
}

void EncodeKey(Datum key, const FieldType& type, expr::Arena& arena, ByteWriter& out) {
  if (key.kind == Datum::kHeld) {
    arena.Reset();
    key = expr::Expand(key, type, arena);
  }
  expr::EncodeDatum(key, out);
}

std::string DescribeRow(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema) {
  std::vector<Field> fields;
  std::vector<const Datum*> columns;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (batch.columns[i] == nullptr) continue;
    fields.push_back(schema[i]);
    columns.push_back(batch.columns[i]);
  }
  Row row;
  formats::Assemble({columns}, position, Schema(std::move(fields)), row);
  return Describe(row);
}

void ColumnOutput::Emit(const ColumnBatch& batch) {
  if (batch.rows.empty()) return;
  if (receivers().usable()) return receivers().Send(batch, rows_.emitter().meta());
  for (const ColumnBatch::Position position : batch.rows) {
    formats::Assemble(batch, position, schema_, rows_.Slot());
    rows_.Commit();
  }
}

const exec::ColumnReceivers& ColumnOutput::receivers() {
  if (!receivers_) receivers_.emplace(rows_.emitter(), schema_.size());
  return *receivers_;
}

void RowBatcher::Start() {
  columns_.resize(reads().size());
  for (std::size_t field = 0; field < columns_.size(); ++field) {
    if (!reads()[field]) continue;
    columns_[field] =
        read_.emplace_back(field, std::vector<Datum>(ColumnBatch::kCapacity)).values.data();
  }
}

}  // namespace joist::rows
