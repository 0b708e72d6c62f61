#pragma once

// Readers and writers of records. A reader gives Rows, or the struct T, whose fields it finds by
// name. A writer takes either. A program links only the libraries of the formats that it names.

#include <string>
#include <utility>

#include "joist/formats/avro.h"
#include "joist/formats/csv.h"
#include "joist/formats/json.h"
#include "joist/formats/parquet.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/webdataset.h"
#include "joist/transforms/io/file_write.h"
#include "joist/transforms/io/row_read.h"

namespace joist {

template <RowLike T = Row>
FileRead<T> ReadJsonLines(std::string pattern = {}, ReadRowsOptions options = {}) {
  return internal::ReadRows<T>("ReadJsonLines", std::move(pattern), {formats::OpenJsonLines},
                               std::move(options));
}

template <RowLike T = Row>
FileRead<T> ReadCsv(std::string pattern = {}, ReadRowsOptions options = {}) {
  return internal::ReadRows<T>("ReadCsv", std::move(pattern),
                               {formats::OpenCsv, formats::CsvRecordStarts}, std::move(options));
}

template <RowLike T = Row>
FileRead<T> ReadTsv(std::string pattern = {}, ReadRowsOptions options = {}) {
  return internal::ReadRows<T>("ReadTsv", std::move(pattern), {formats::OpenTsv},
                               std::move(options));
}

template <RowLike T = Row>
FileRead<T> ReadAvro(std::string pattern = {}, ReadRowsOptions options = {}) {
  return internal::ReadRows<T>("ReadAvro", std::move(pattern), {formats::OpenAvro},
                               std::move(options));
}

template <RowLike T = Row>
FileRead<T> ReadParquet(std::string pattern = {}, ReadRowsOptions options = {}) {
  return internal::ReadRows<T>("ReadParquet", std::move(pattern), {formats::OpenParquet},
                               std::move(options));
}

// The records are tf.Examples.
template <RowLike T = Row>
FileRead<T> ReadTfRecord(std::string pattern = {}, ReadRowsOptions options = {}) {
  const auto starts = [](const std::string& path, const formats::ReadOptions&,
                         std::uint64_t spacing) { return formats::TfRecordStarts(path, spacing); };
  return internal::ReadRows<T>("ReadTfRecord", std::move(pattern), {formats::OpenTfRecord, starts},
                               std::move(options));
}

// A sample has the field "__key__" and one for each member, such as "jpg".
template <RowLike T = Row>
FileRead<T> ReadWebDataset(std::string pattern = {}, ReadRowsOptions options = {}) {
  const auto starts = [](const std::string&, const formats::ReadOptions&, std::uint64_t) {
    return std::vector<std::uint64_t>();
  };
  return internal::ReadRows<T>("ReadWebDataset", std::move(pattern),
                               {formats::OpenWebDataset, starts}, std::move(options));
}

inline RowWrite WriteJsonLines(std::string prefix, ShardOptions shards = {}) {
  return {"WriteJsonLines",
          std::move(prefix),
          std::move(shards),
          {[](storage::OutputStream& out, Schema) { return formats::MakeJsonLinesWriter(out); }}};
}

inline RowWrite WriteCsv(std::string prefix, ShardOptions shards = {},
                         formats::CsvWriteOptions options = {}) {
  const auto open = [options](storage::OutputStream& out, Schema schema) {
    return formats::MakeCsvWriter(out, schema, options);
  };
  return {"WriteCsv", std::move(prefix), std::move(shards), {open}};
}

inline RowWrite WriteAvro(std::string prefix, ShardOptions shards = {},
                          formats::AvroWriteOptions options = {}) {
  const auto open = [options = std::move(options)](storage::OutputStream& out, Schema schema) {
    return formats::MakeAvroWriter(out, schema, options);
  };
  return {"WriteAvro", std::move(prefix), std::move(shards), {open, /*compressible=*/false}};
}

inline RowWrite WriteParquet(std::string prefix, ShardOptions shards = {},
                             formats::ParquetWriteOptions options = {}) {
  const auto open = [options = std::move(options)](storage::OutputStream& out, Schema schema) {
    return formats::MakeParquetWriter(out, schema, options);
  };
  return {"WriteParquet", std::move(prefix), std::move(shards), {open, /*compressible=*/false}};
}

inline RowWrite WriteTfRecord(std::string prefix, ShardOptions shards = {}) {
  return {"WriteTfRecord",
          std::move(prefix),
          std::move(shards),
          {[](storage::OutputStream& out, Schema) { return formats::MakeTfRecordWriter(out); }}};
}

inline RowWrite WriteWebDataset(std::string prefix, ShardOptions shards = {}) {
  return {"WriteWebDataset", std::move(prefix), std::move(shards), {formats::MakeWebDatasetWriter}};
}

}  // namespace joist
