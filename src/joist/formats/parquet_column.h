#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "joist/model/column_batch.h"

namespace arrow {
class RecordBatchReader;
}  // namespace arrow

namespace parquet {
class ColumnDescriptor;
class RowGroupReader;
}  // namespace parquet

namespace joist::formats {

// Reads one top-level field of one row group. It copies no string.
class ParquetColumn {
 public:
  struct Values {
    std::size_t count = 0;
    bool valid = true;  // If not, one with a string that is not UTF-8 may be a Datum::kUndefined.
  };

  // Whether Parquet stores the values of this top-level column just as rows hold them.
  static bool IsFlat(const parquet::ColumnDescriptor& column);
  // Reads such a column straight from its pages, at most `capacity` values at a time.
  static std::unique_ptr<ParquetColumn> OpenFlat(parquet::RowGroupReader& group, int leaf,
                                                 std::size_t capacity);
  // Reads any other through Arrow's batches of that field alone. `type` must outlive the result.
  static std::unique_ptr<ParquetColumn> Open(std::unique_ptr<arrow::RecordBatchReader> batches,
                                             const FieldType& type);

  virtual ~ParquetColumn() = default;

  // Reads one value or more, up to the end of a page. They are valid until the next call.
  // Throws if the pages are damaged or end early.
  virtual Values Read(std::span<Datum> out) = 0;
};

}  // namespace joist::formats
