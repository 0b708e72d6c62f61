#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// Reads only the wanted columns, a few pages at a time, however large a row group is.
// What cannot be read of a damaged row group is one rejection.
std::unique_ptr<RowReader> OpenParquet(const std::string& path, const ReadOptions& options = {});

struct ParquetWriteOptions {
  // Or "none", "gzip" or "zstd". Fields of bytes are taken to be compressed already, and get no
  // codec, dictionary or statistics.
  std::string codec = "snappy";
  // A row group ends once its values reach this size. The writer holds one in memory.
  std::size_t row_group_bytes = 8 * kMiB;
  std::map<std::string, std::string> metadata;
};

std::unique_ptr<RowWriter> MakeParquetWriter(storage::OutputStream& out, Schema schema,
                                             const ParquetWriteOptions& options = {});

}  // namespace joist::formats
