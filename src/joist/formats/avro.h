#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// Reads an Avro container of any schema. A damaged block is one rejection.
std::unique_ptr<RowReader> OpenAvro(const std::string& path, const ReadOptions& options = {});

// The schema of the rows that stand for records of this Avro schema. Throws UsageError.
Schema SchemaFromAvro(std::string_view avro_schema);

struct AvroWriteOptions {
  std::string codec = "null";  // Or "deflate", "snappy" or "zstandard".
  // The Avro schema as JSON, whose fields are taken from the rows by name. When empty it is
  // derived, and a name that Avro forbids is respelled with underscores; OpenAvro restores it.
  std::string avro_schema;
  std::map<std::string, std::string> metadata;
};

// Holds one block: 64 KB and one row.
std::unique_ptr<RowWriter> MakeAvroWriter(storage::OutputStream& out, Schema schema,
                                          const AvroWriteOptions& options = {});

}  // namespace joist::formats
