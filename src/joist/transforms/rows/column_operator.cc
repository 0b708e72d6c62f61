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

void Assemble(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema, Row& row) {
  row.Reuse(schema);
  const std::span<const Field> fields = schema.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Datum value = batch.columns[i][position];
    if (value.is_none()) {
      row[i].Mutable<std::monostate>();
    } else {
      expr::Store(value, fields[i].type, row[i]);
    }
  }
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
  Assemble({columns}, position, Schema(std::move(fields)), row);
  return Describe(row);
}

void ColumnOutput::Emit(const ColumnBatch& batch) {
  if (batch.rows.empty()) return;
  if (receivers().usable()) return receivers().Send(batch, rows_.emitter().meta());
  try {
    for (const ColumnBatch::Position position : batch.rows) {
      Assemble(batch, position, schema_, rows_.Slot());
      rows_.Commit();
    }
  } catch (const expr::Fault& fault) {
    ThrowFault(fault, "");  // An input was not of its declared type. Some rows are out already.
  }
}

const exec::ColumnReceivers& ColumnOutput::receivers() {
  if (!receivers_) receivers_.emplace(rows_.emitter(), schema_.size());
  return *receivers_;
}

}  // namespace joist::rows
