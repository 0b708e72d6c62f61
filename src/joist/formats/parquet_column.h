#pragma once

// Reads a column of plain values straight from Parquet's pages, with no Arrow array between.
// Strings are not copied, and those of a dictionary are checked only once.

#include <memory>
#include <span>
#include <vector>

#include "joist/model/column_batch.h"

namespace parquet {
class ColumnDescriptor;
class RowGroupReader;
}  // namespace parquet

namespace joist::formats {

class FlatColumn {
 public:
  // Whether Parquet stores the values of this top-level column just as rows hold them.
  static bool CanRead(const parquet::ColumnDescriptor& column);
  static std::unique_ptr<FlatColumn> Open(parquet::RowGroupReader& group, int leaf);

  virtual ~FlatColumn() = default;

  // Reads the next values, which are valid until the next call. A string that is not UTF-8 becomes
  // a Datum::kUndefined, and makes the result false. Throws if the pages are damaged or end early.
  virtual bool Read(std::span<Datum> out) = 0;
};

}  // namespace joist::formats
