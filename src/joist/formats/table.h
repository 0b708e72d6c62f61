#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

enum class Format { kJsonLines, kCsv, kTsv, kUrlList, kParquet, kAvro, kTfRecord, kWebDataset };

// "jsonl", "csv", "tsv", "txt", "parquet", "avro", "tfrecord" or "webdataset".
std::string_view FormatName(Format format);

// The format that a file's name stands for, in any letter case and under ".gz" or ".zst".
std::optional<Format> FormatFromName(std::string_view path);

// Tells the format from the name or, where that says nothing, from the first bytes.
Format DetectFormat(const std::string& path, const ReadOptions& options = {});

// Opens a file of any format. Throws UsageError when it lacks a required column.
// This links every format's libraries; a program that needs one calls that format's opener.
std::unique_ptr<RowReader> OpenTable(const std::string& path, const ReadOptions& options = {});

// A writer with the format's default options. Throws UsageError for TSV and URL lists, which cannot
// hold every value.
std::unique_ptr<RowWriter> MakeTableWriter(Format format, storage::OutputStream& out,
                                           Schema schema);

}  // namespace joist::formats
