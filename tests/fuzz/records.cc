// The readers of formats/. Parquet's parser is Arrow's, and has no target.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "joist/base/format.h"
#include "joist/formats/avro.h"
#include "joist/formats/avro_binary.h"
#include "joist/formats/avro_codec.h"
#include "joist/formats/convert.h"
#include "joist/formats/csv.h"
#include "joist/formats/json.h"
#include "joist/formats/text.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/webdataset.h"
#include "joist/model/element.h"
#include "tests/formats/fixture.h"
#include "tests/fuzz/fuzz.h"

namespace joist::fuzz {
namespace {

using namespace formats;

using Open = std::unique_ptr<RowReader> (*)(const std::string&, const ReadOptions&);
// For each record in turn, its JSON or "rejected".
using Outcomes = std::vector<std::string>;

// The path of a file in memory that holds these bytes, until the next call.
const std::string& Save(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  static const std::string path = Formatted("/proc/self/fd/{}", file);
  Require(
      ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be saved");
  return path;
}

// Value's accessors throw for another kind than the type's.
bool Fits(const Value& value, const FieldType& type) {
  if (value.is_null()) return type.nullable;
  if (IsInteger(type.kind)) return formats::Fits(value.AsInt(), type.kind);
  bool fits = type.kind != FieldType::kString || IsUtf8(value.AsString());
  if (type.kind == FieldType::kArray) {
    for (const Value& item : value.AsList()) fits = fits && Fits(item, type.children[0]);
  } else if (type.kind == FieldType::kMap) {
    for (const auto& [key, item] : value.AsMap()) {
      fits = fits && Fits(key, type.children[0]) && Fits(item, type.children[1]);
    }
  } else if (type.kind == FieldType::kRow) {
    fits = value.AsRow().schema() == type.schema;
    for (std::size_t i = 0; i < type.schema.size(); ++i) {
      fits = fits && Fits(value.AsRow()[i], type.schema[i].type);
    }
  }
  return fits;
}

// Nullopt if the file is refused, or holds more than is worth reading: a few sound bytes can stand
// for millions of rows.
std::optional<Outcomes> Read(Open open, const std::string& path, const ReadOptions& options = {}) {
  constexpr std::array kCauses = {kMalformed, kBadEncoding, kTruncatedFile, kLineTooLong,
                                  kWrongType};
  std::unique_ptr<RowReader> reader;
  try {
    reader = open(path, options);
  } catch (const Error& error) {
    RequireClear(error, path);
    return std::nullopt;
  }
  Outcomes outcomes;
  Value held = Row();
  Row& row = held.Mutable<Row>();
  for (std::size_t bytes = 0; bytes < kMiB; bytes += kKiB + HeapBytes(row)) {
    const ReadStatus status = reader->Next(row);
    if (status == ReadStatus::kEnd) return outcomes;
    if (status == ReadStatus::kRecord) {
      outcomes.push_back(ToJson(row));
      Require(Fits(held, FieldType::RowOf(reader->schema())), "a row fits its schema",
              outcomes.back());
      continue;
    }
    const Rejection& why = reader->rejection();
    Require(std::ranges::contains(kCauses, why.cause) && !why.detail.empty(),
            "a rejection says why");
    Require(options.range.begin > 0 || reader->line() > 0, "a rejection says where", why.detail);
    outcomes.emplace_back("rejected");
  }
  return std::nullopt;
}

void RequireSame(const Outcomes& a, const Outcomes& b, std::string_view promise) {
  const auto [left, right] = std::ranges::mismatch(a, b);
  Require(a == b, promise,
          (left == a.end() ? "the end" : *left) + "\n" + (right == b.end() ? "the end" : *right));
}

void RequireSameWhenCut(Open open, const std::string& path, ReadOptions options, std::uint64_t cut,
                        const Outcomes& whole) {
  options.range = {.end = cut, .aligned = true};
  Outcomes pieces = Read(open, path, options).value();
  options.range = {.begin = cut, .aligned = true};
  pieces.append_range(Read(open, path, options).value());
  RequireSame(whole, pieces, "two ranges give the records of the whole file");
}

// Wanted columns of several types, so that values are converted.
ReadOptions Typed() {
  const FieldType integers = FieldType::ArrayOf({FieldType::kInt32}).Nullable();
  return {.columns = {{"id", {}, false, FieldType{FieldType::kInt16, true}},
                      {"url", {"image_url", "url"}, false, Text()},
                      {"again", {"url"}, false, FieldType{FieldType::kBytes, true}},
                      {"score", {}, false, FieldType{FieldType::kDouble, true}},
                      {"sizes", {}, false, integers}},
          .other_fields = OtherFields::kSkipAll};
}

// The input's size chooses, so that every byte belongs to the file.
ReadOptions OptionsFor(std::string_view input) {
  if (input.size() % 3 == 0) return {};
  return input.size() % 3 == 1 ? Manifest() : Typed();
}

std::vector<Row> SampleRows() {
  const Schema place({{"x", {FieldType::kFloat}}, {"seen", {FieldType::kBool, true}}});
  const Schema schema({{std::string(kSampleKey), {}},
                       {"id", {FieldType::kInt64}},
                       {"url", Text()},
                       {"score", {FieldType::kDouble, true}},
                       {"jpg", {FieldType::kBytes}},
                       {"sizes", FieldType::ArrayOf({FieldType::kInt32})},
                       {"tags", FieldType::MapOf({}, {FieldType::kInt64, true})},
                       {"place", FieldType::RowOf(place)}});
  return {Row(schema, {"a", 1, "é.jpg", 0.5, "\xFF\xD8", Value::List{3, -4},
                       Value::Map{{"k", 1}, {"l", {}}}, Row(place, {1.5, true})}),
          Row(schema,
              {"b", -300, "b.jpg", {}, "", Value::List{}, Value::Map{}, Row(place, {0.0, {}})})};
}

std::string Sample(const MakeWriter& make, int copies = 1) {
  std::vector<Row> rows;
  while (copies-- > 0) rows.append_range(SampleRows());
  return Written(make, rows[0].schema(), rows);
}

// A file of one record. Joist's writer draws its marker at random, and seeds must not change.
std::string AvroFile(const std::string& schema, const std::string& record, const char* codec) {
  const std::string marker(16, 'M');
  std::string file = "Obj\1\4";
  const auto add = [&](std::string_view bytes) {
    AppendZigzag(std::ssize(bytes), file);
    file += bytes;
  };
  for (const char* text : {"avro.codec", codec, "avro.schema", schema.c_str()}) add(text);
  file += '\0' + marker + '\2';
  add(AvroCodec::Make(codec)->Pack(record));
  return file + marker;
}

const Target kAvro(
    "avro",
    [](std::string_view input) {
      ReadOptions options = input.size() % 2 == 0 ? ReadOptions() : Typed();
      Read(OpenAvro, Save(input), options);
      options.range.begin = input.size() * 3 / 4;
      Read(OpenAvro, Save(input), options);
    },
    [] {
      using namespace std::string_literals;
      const Row row = SampleRows()[0];
      const std::string schema = DeriveAvroSchema(row.schema());
      std::string record;
      EncodeAvro(AvroSchema(schema).root(), row, record);
      Inputs seeds = FilesIn("tests/stored/1/dataset", ".avro");
      for (const char* codec : {"null", "deflate", "snappy", "zstandard"}) {
        seeds.push_back(AvroFile(schema, record, codec));
      }
      for (
          const auto& [type, bytes] : {
              std::pair{
                  R"({"type":"record","name":"a.L","fields":[{"name":"l","type":["null","L"]}]})",
                  "\2\2\0"s},
              {R"(["null","int",{"type":"enum","name":"E","symbols":["A","B"]}])", "\4\2"},
              {R"({"type":"array","items":["null",{"type":"map","values":"null"}]})", "\1\2\0\0"s},
              {R"({"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":1})",
               "\xFF\1"},
          }) {
        seeds.push_back(AvroFile(type, bytes, "null"));
      }
      return seeds;
    });

const Target kTfRecord(
    "tfrecord",
    [](std::string_view input) {
      const std::string& path = Save(input);
      const auto whole = Read(OpenTfRecord, path);
      const std::vector<std::uint64_t> starts = TfRecordStarts(path, 1 + input.size() / 3);
      if (whole && !starts.empty()) RequireSameWhenCut(OpenTfRecord, path, {}, starts[0], *whole);
    },
    [] {
      const std::string file = Sample([](auto& out, Schema) { return MakeTfRecordWriter(out); }, 2);
      return Inputs{file, Compressed(file, Compression::kGzip),
                    Compressed(file, Compression::kZstd)};
    });

// The input is a payload, because damage seldom gets past a checksum. Another comes before it.
const Target kTfExample(
    "tf_example",
    [](std::string_view input) {
      std::string file;
      StringStream out(file);
      std::string first;
      AppendExample(SampleRows()[0], first);
      if (input.size() % 2 == 0) WriteTfRecord(first, out);
      WriteTfRecord(input, out);
      Read(OpenTfRecord, Save(file), OptionsFor(input));
    },
    [] {
      Inputs seeds;
      for (const Row& row : SampleRows()) AppendExample(row, seeds.emplace_back());
      return seeds;
    });

std::string WithTarChecksums(std::string tar) {
  for (std::size_t at = 0; at + 512 <= tar.size(); at += 512) {
    if (tar.compare(at + 257, 5, "ustar") != 0) continue;
    unsigned sum = 0;
    tar.replace(at + 148, 8, 8, ' ');
    for (const unsigned char byte : std::string_view(tar).substr(at, 512)) sum += byte;
    tar.replace(at + 148, 7, Formatted("{:06o}", sum) + '\0');
  }
  return tar;
}

const Target kWebDataset(
    "webdataset",
    [](std::string_view input) {
      Read(OpenWebDataset, Save(WithTarChecksums(std::string(input))), OptionsFor(input));
    },
    [] {
      const Schema schema({{std::string(kSampleKey), {}}, {"url", Text()}, {"id", Text()}});
      const std::string tar =
          Written(MakeWebDatasetWriter, schema,
                  {Row(schema, {"a", "x", "1"}), Row(schema, {std::string(120, 'b'), "y", {}})});
      return Inputs{tar, tar + '\0', tar + '\0' + '\0', Compressed(tar, Compression::kGzip)};
    });

const Target kCsv(
    "csv",
    [](std::string_view input) {
      const std::string& path = Save(input);
      ReadOptions options = OptionsFor(input);
      options.max_line_bytes = 200;
      const std::size_t variant = input.size() / 3 % 8;
      if (variant == 1) options.comment = '#';
      if (variant == 2) options.header = {"id", "url", "sizes"};
      if (variant == 3) options.encoding = "utf-16";
      Read(variant == 4 ? OpenUrlList : variant == 5 ? OpenTsv : OpenCsv, path, options);
      // Only transforms split a file, and they keep every row.
      options.skip_filler_rows = false;
      const auto whole = Read(OpenCsv, path, options);
      const auto starts =
          whole ? CsvRecordStarts(path, options, input.size() / 4) : std::vector<std::uint64_t>();
      if (!starts.empty()) RequireSameWhenCut(OpenCsv, path, options, starts[0], *whole);
    },
    [] {
      Inputs seeds = FilesIn("tests/cases/manifests", "sv");
      seeds.append_range(FilesIn("tests/cases/manifests", ".txt"));
      seeds.push_back(Sample([](auto& out, Schema of) { return MakeCsvWriter(out, of); }));
      return seeds;
    });

// A line that is shaped like the one before takes a fast path. With "{}" between the lines, none
// is, and simdjson reads them all.
void RequireSameWithoutTemplates(std::string_view input, const ReadOptions& options,
                                 const Outcomes& fast) {
  if (!input.starts_with("{\"") || input.contains('\r')) return;
  std::string apart;
  for (const char c : input) c == '\n' ? apart += "\n{}\n" : apart += c;
  std::optional<Outcomes> slow = Read(OpenJsonLines, Save(apart), options);
  if (!slow) return;
  // Rows with no value are left out on both sides, since "{}" gives one.
  const std::string empty = ToJson(Row(OpenJsonLines(Save(apart), options)->schema()));
  Outcomes kept = fast;
  std::erase(kept, empty);
  std::erase(*slow, empty);
  RequireSame(kept, *slow, "the template gives what simdjson gives");
}

const Target kJsonLines(
    "json_lines",
    [](std::string_view input) {
      const ReadOptions options = OptionsFor(input);
      const auto whole = Read(OpenJsonLines, Save(input), options);
      if (!whole) return;
      RequireSameWhenCut(OpenJsonLines, Save(input), options, 1 + input.size() / 2, *whole);
      RequireSameWithoutTemplates(input, options, *whole);
    },
    [] {
      Inputs seeds = FilesIn("tests/cases/manifests", ".jsonl");
      seeds.push_back(Sample([](auto& out, Schema) { return MakeJsonLinesWriter(out); }));
      seeds.emplace_back(R"({"id":1,"url":"a","score":-1.5e3,"ok":true}
{"id":22,"url":"é","score":NaN,"ok":null}
{"id":3,"url":null,"score":4,"ok":false}
)");
      return seeds;
    });

}  // namespace
}  // namespace joist::fuzz
