#include "joist/formats/row_block.h"

#include "joist/formats/convert.h"

namespace joist::formats {

void PackRow(const Row& row, Schema schema, ByteWriter& block) {
  CheckSchema(row, schema);
  const std::span<const Field> fields = schema.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Pack(Datum::Of(row[i], fields[i].type), fields[i].type, block);
  }
}

void PackRow(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema,
             ByteWriter& block) {
  const std::span<const Field> fields = schema.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Pack(batch.columns[i] != nullptr ? batch.columns[i][position] : Datum(), fields[i].type, block);
  }
}

ColumnBatch RowUnpacker::Take(ByteReader& block) {
  pool_.Reset();
  const std::span<const Field> fields = schema_.fields();
  std::size_t count = 0;
  for (; count < ColumnBatch::kCapacity && !block.empty(); ++count) {
    if (count == values_[0].size()) {
      for (std::size_t i = 0; i < fields.size(); ++i) {
        values_[i].resize(2 * count + 1);
        columns_[i] = values_[i].data();
      }
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      values_[i][count] = Unpack(block, fields[i].type, pool_);
    }
  }
  return {columns_, ColumnBatch::FirstRows(count)};
}

}  // namespace joist::formats
