// Copies a table from one format to another, for the tests that outside libraries judge.
//
//   copy_table IN [OUT] [NAME=VALUE...]
//
// Without OUT, prints the rows as JSON Lines. Rejections go to standard error and make the exit
// status 3. Settings: codec, avro_schema, huggingface, encoding, pieces (reads IN as that many
// byte ranges), and text and keep (a wanted column each, with alternatives between commas).

#include <iostream>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/avro.h"
#include "joist/formats/compression.h"
#include "joist/formats/parquet.h"
#include "joist/formats/table.h"

namespace joist::formats {
namespace {

class StandardOutput final : public storage::OutputStream {
 public:
  void Write(std::string_view bytes) override { std::cout << bytes; }
  void Close() override {}
};

struct Arguments {
  std::vector<std::string> paths;
  std::map<std::string, std::string> settings = {{"pieces", "1"}};
  ReadOptions read;
};

Arguments Parse(std::span<char*> words) {
  Arguments arguments;
  for (const std::string word : words) {
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const std::string value = word.substr(equals + 1);
    if (equals == std::string::npos) {
      arguments.paths.push_back(word);
    } else if (name == "text" || name == "keep") {
      auto names = std::views::split(value, ',') | std::ranges::to<std::vector<std::string>>();
      const bool required = name == "keep" || arguments.read.columns.empty();
      arguments.read.columns.push_back(
          {names.back(), names, required, name == "text" ? std::optional(Text()) : std::nullopt});
    } else {
      arguments.settings[name] = value;
    }
  }
  arguments.read.encoding = arguments.settings["encoding"];
  return arguments;
}

std::unique_ptr<RowWriter> MakeWriter(Format format, storage::OutputStream& out, Schema schema,
                                      std::map<std::string, std::string> settings) {
  if (format == Format::kAvro) {
    settings.emplace("codec", "null");
    return MakeAvroWriter(out, schema, {settings["codec"], settings["avro_schema"]});
  }
  if (format == Format::kParquet) {
    ParquetWriteOptions options;
    if (settings.contains("codec")) options.codec = settings["codec"];
    if (settings.contains("huggingface")) options.metadata["huggingface"] = settings["huggingface"];
    return MakeParquetWriter(out, schema, options);
  }
  return MakeTableWriter(format, out, schema);
}

int Copy(Arguments arguments) {
  const std::string& from = arguments.paths.at(0);
  std::unique_ptr<storage::OutputStream> out = std::make_unique<StandardOutput>();
  Format format = Format::kJsonLines;
  if (arguments.paths.size() > 1) {
    const std::string& to = arguments.paths[1];
    format = FormatFromName(to).value();
    out = Compress(storage::FileSystemFor(to).Create(to, storage::Durability::kNone),
                   CompressionFromName(to));
  }
  const std::uint64_t size = storage::FileSystemFor(from).Open(from)->size();
  const std::uint64_t pieces = std::stoull(arguments.settings["pieces"]);
  std::unique_ptr<RowWriter> writer;
  int status = 0;
  for (std::uint64_t piece = 0; piece < pieces; ++piece) {
    arguments.read.range = {size * piece / pieces, size * (piece + 1) / pieces};
    const auto reader = OpenTable(from, arguments.read);
    if (!writer) writer = MakeWriter(format, *out, reader->schema(), arguments.settings);
    Row row;
    for (ReadStatus read; (read = reader->Next(row)) != ReadStatus::kEnd;) {
      if (read == ReadStatus::kRecord) {
        writer->Write(row);
        continue;
      }
      const Rejection& why = reader->rejection();
      std::cerr << Formatted("{}: {}: {}\n", reader->line(), why.cause, why.detail);
      status = 3;
    }
  }
  writer->Finish();
  out->Close();
  return status;
}

}  // namespace
}  // namespace joist::formats

int main(int argc, char** argv) {
  try {
    return joist::formats::Copy(joist::formats::Parse({argv + 1, argv + argc}));
  } catch (const joist::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
