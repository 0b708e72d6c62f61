#include "joist/formats/table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/avro.h"
#include "joist/formats/compression.h"
#include "joist/formats/csv.h"
#include "joist/formats/json.h"
#include "joist/formats/parquet.h"
#include "joist/formats/text.h"
#include "joist/formats/text_file.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/webdataset.h"

namespace joist::formats {
namespace {

struct FormatInfo {
  std::string_view name;
  std::array<std::string_view, 4> extensions;
  std::unique_ptr<RowReader> (*open)(const std::string&, const ReadOptions&);
};

// In the order of Format.
constexpr std::array<FormatInfo, 8> kFormats = {{
    {"jsonl", {"jsonl", "ndjson", "json", "jsonlines"}, OpenJsonLines},
    {"csv", {"csv"}, OpenCsv},
    {"tsv", {"tsv", "tab"}, OpenTsv},
    {"txt", {"txt"}, OpenUrlList},
    {"parquet", {"parquet", "pq"}, OpenParquet},
    {"avro", {"avro"}, OpenAvro},
    {"tfrecord", {"tfrecord", "tfrecords", "tfrec"}, OpenTfRecord},
    {"webdataset", {"tar", "tgz"}, OpenWebDataset},
}};

constexpr std::size_t kHeadBytes = 4 * kKiB;

std::optional<Format> BinaryFormat(const std::string& path) {
  constexpr std::size_t kTarMagicOffset = 257;
  Input input(path, StartsWithTfRecord);
  input.Ensure(kHeadBytes);
  const std::string_view head = input.window();
  if (head.starts_with("PAR1")) return Format::kParquet;
  if (head.starts_with("Obj\x01")) return Format::kAvro;
  if (StartsWithTfRecord(head)) return Format::kTfRecord;
  if (head.substr(std::min(head.size(), kTarMagicOffset)).starts_with("ustar")) {
    return Format::kWebDataset;
  }
  return std::nullopt;
}

Format TextFormat(const std::string& path, const ReadOptions& options) {
  Input input = OpenAsUtf8(path, options.encoding);
  input.Ensure(kHeadBytes);
  const std::string_view head = Trim(WithoutByteOrderMark(input.window().substr(0, kHeadBytes)));
  const std::string_view line = head.substr(0, head.find_first_of("\r\n"));
  if (line.starts_with('{') || line.starts_with('[')) return Format::kJsonLines;
  if (line.contains('\t')) return Format::kTsv;
  if (options.delimiter || !options.header.empty()) return Format::kCsv;
  // URLs hold commas too, but a header holds no slash.
  const bool header = line.find_first_of(",;|") != std::string_view::npos && !line.contains('/');
  return header ? Format::kCsv : Format::kUrlList;
}

}  // namespace

std::string_view FormatName(Format format) { return kFormats[std::to_underlying(format)].name; }

std::optional<Format> FormatFromName(std::string_view path) {
  if (CompressionFromName(path) != Compression::kNone) path = path.substr(0, path.rfind('.'));
  const std::string extension = ExtensionOf(path);
  for (std::size_t i = 0; i < kFormats.size() && !extension.empty(); ++i) {
    if (std::ranges::contains(kFormats[i].extensions, extension)) return static_cast<Format>(i);
  }
  return std::nullopt;
}

Format DetectFormat(const std::string& path, const ReadOptions& options) {
  if (const auto named = FormatFromName(path)) return *named;
  if (const auto binary = BinaryFormat(path)) return *binary;
  return TextFormat(path, options);
}

std::unique_ptr<RowReader> OpenTable(const std::string& path, const ReadOptions& options) {
  return kFormats[std::to_underlying(DetectFormat(path, options))].open(path, options);
}

std::unique_ptr<RowWriter> MakeTableWriter(Format format, storage::OutputStream& out,
                                           Schema schema) {
  if (format == Format::kJsonLines) return MakeJsonLinesWriter(out);
  if (format == Format::kCsv) return MakeCsvWriter(out, schema);
  if (format == Format::kParquet) return MakeParquetWriter(out, schema);
  if (format == Format::kAvro) return MakeAvroWriter(out, schema);
  if (format == Format::kTfRecord) return MakeTfRecordWriter(out);
  if (format == Format::kWebDataset) return MakeWebDatasetWriter(out, schema);
  throw UsageError(Formatted("cannot write {} files", FormatName(format)));
}

}  // namespace joist::formats
