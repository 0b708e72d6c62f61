#pragma once

// Many rows as one string of bytes, which passes to another thread or step of the same job far
// faster than the rows would one by one. The schema must have a field.

#include <vector>

#include "joist/formats/datums.h"

namespace joist::formats {

// Each appends one row to a block. Throws Error if the row is not of that schema. A column that
// the batch lacks becomes null.
void PackRow(const Row& row, Schema schema, ByteWriter& block);
void PackRow(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema,
             ByteWriter& block);

// Turns blocks into columns.
class RowUnpacker {
 public:
  explicit RowUnpacker(Schema schema)
      : schema_(schema), values_(schema.size()), columns_(schema.size()) {}

  // Takes as many rows as a batch holds. It points into the block, and lasts until the next call.
  ColumnBatch Take(ByteReader& block);

 private:
  Schema schema_;
  std::vector<std::vector<Datum>> values_;
  std::vector<const Datum*> columns_;
  DatumPool pool_;
};

}  // namespace joist::formats
