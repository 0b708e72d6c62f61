#pragma once

#include <functional>

#include "joist/formats/reader.h"
#include "joist/transforms/io/file_read.h"

namespace joist::internal {

// Reads all of a file that cannot be split on a second thread, while the caller's takes the rows.
// The callbacks run on the caller's thread, in the file's order. Returns false, having read
// nothing, if the file can be split or is small, or if other such files keep the threads busy.
// `as_columns` is what the reader answered to UseColumns.
bool ReadAhead(const SourceFile& file, formats::RowReader& reader, bool as_columns,
               Context& context, const std::function<void(const ColumnBatch&)>& take,
               const std::function<void(std::int64_t line, const Rejection&)>& reject);

}  // namespace joist::internal
