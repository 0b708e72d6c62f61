#pragma once

#include "joist/formats/writer.h"
#include "joist/model/column_batch.h"

namespace joist::formats {

// A writer of a format that is stored in columns, and so takes them too.
class ColumnWriter : public RowWriter {
 public:
  // The batch has every column of the writer's schema.
  virtual void WriteColumns(const ColumnBatch& batch) = 0;
};

}  // namespace joist::formats
