#pragma once

// TFRecord files whose payloads are not looked into, as Beam reads and writes them.

#include <string>

#include "joist/transforms/io/file_write.h"
#include "joist/transforms/io/row_read.h"

namespace joist {

// Gives rows of one field of bytes, "record".
FileRead<Row> ReadRawTfRecord(std::string pattern);
// Takes rows of one field of bytes or text.
RowWrite WriteRawTfRecord(std::string prefix, ShardOptions shards);

}  // namespace joist
