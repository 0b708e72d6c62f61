#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// Both find the header, the separator and the quoting from the first lines. They differ only in
// what they expect: commas, or tabs without quoting. Columns without a type are text.
std::unique_ptr<RowReader> OpenCsv(const std::string& path, const ReadOptions& options = {});
std::unique_ptr<RowReader> OpenTsv(const std::string& path, const ReadOptions& options = {});

// Places about `spacing` bytes apart at which OpenCsv's ranges are aligned. Scans the whole file.
std::vector<std::uint64_t> CsvRecordStarts(const std::string& path, const ReadOptions& options,
                                           std::uint64_t spacing);

// Reads one URL a line as the column "url". A spreadsheet that was saved as text, with a header
// that names a required column among others, is read as TSV.
std::unique_ptr<RowReader> OpenUrlList(const std::string& path, const ReadOptions& options = {});

struct CsvWriteOptions {
  char delimiter = ',';
  bool header = true;
  // Puts an apostrophe before text that a spreadsheet would run as a formula. That alters the
  // value for every other reader.
  bool for_spreadsheets = false;
};

// Writes RFC 4180 with LF line ends. Null is empty, bytes are Base64 and nested values are JSON.
std::unique_ptr<RowWriter> MakeCsvWriter(storage::OutputStream& out, Schema schema,
                                         const CsvWriteOptions& options = {});

}  // namespace joist::formats
