// Properties that every format has: rows come back, ranges tile, and damage is noticed.

#include <rapidcheck.h>

#include <random>
#include <ranges>

#include "joist/formats/avro.h"
#include "joist/formats/csv.h"
#include "joist/formats/parquet.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/webdataset.h"
#include "tests/formats/fixture.h"

#include "joist/base/format.h"

namespace joist::formats {
namespace {

struct Subject {
  std::string name;
  std::string file;
  MakeWriter make;
  bool checksummed = false;
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

MakeWriter Avro(const char* codec) {
  return [=](auto& out, Schema schema) { return MakeAvroWriter(out, schema, {.codec = codec}); };
}

std::vector<Subject> Subjects() {
  return {
      {"JsonLines", "a.jsonl", [](auto& out, Schema) { return MakeJsonLinesWriter(out); }},
      {"Csv", "a.csv", [](auto& out, Schema schema) { return MakeCsvWriter(out, schema); }},
      {"Avro", "a.avro", Avro("null")},
      {"AvroDeflate", "a.avro", Avro("deflate")},
      {"AvroSnappy", "a.avro", Avro("snappy"), true},
      {"AvroZstandard", "a.avro", Avro("zstandard")},
      {"Parquet", "a.parquet",
       [](auto& out, Schema schema) {
         return MakeParquetWriter(out, schema, {.row_group_bytes = 40'000});
       },
       true},
      {"TfRecord", "a.tfrecord", [](auto& out, Schema) { return MakeTfRecordWriter(out); }, true},
      {"WebDataset", "a.tar", MakeWebDatasetWriter},
  };
}

Schema Mixed() {
  const FieldType number{FieldType::kInt64};
  return Schema({{std::string(kSampleKey), {FieldType::kString}},
                 {"text", {FieldType::kString}},
                 {"raw", {FieldType::kBytes}},
                 {"n", number.Nullable()},
                 {"x", {FieldType::kFloat}},
                 {"flag", {FieldType::kBool}},
                 {"list", FieldType::ArrayOf(number)},
                 {"by id", FieldType::MapOf(number, Text())},
                 {"2nd", FieldType::RowOf(Schema({{"a", Text()}})).Nullable()}});
}

std::vector<Row> RandomRows(std::size_t count, std::uint64_t seed, std::size_t raw_bytes = 20) {
  std::mt19937_64 random(seed);
  const auto text = [&] {
    constexpr std::string_view kPieces[] = {"a",    " ",  ",", "\"", "\n",
                                            "\r\n", "\\", "é", "🌅", "\t"};
    std::string joined;
    for (auto n = random() % 12; n > 0; --n) joined += kPieces[random() % std::size(kPieces)];
    return joined;
  };
  const auto number = [&] { return static_cast<std::int64_t>(random()) >> (random() % 64); };
  std::vector<Row> rows;
  for (std::size_t i = 0; i < count; ++i) {
    std::string raw(random() % raw_bytes, '\0');
    for (char& byte : raw) byte = static_cast<char>(random());
    const Value inner = Row(Mixed()[8].type.schema, {text()});
    rows.emplace_back(
        Mixed(), std::vector<Value>{Formatted("set/é{}", i), text(), raw,
                                    random() % 3 == 0 ? Value() : Value(number()),
                                    static_cast<double>(random() % 4096) / 8, random() % 2 == 0,
                                    Value::List(random() % 3, number()),
                                    Value::Map(random() % 2, {number(), text()}),
                                    random() % 3 == 0 ? Value() : inner});
  }
  return rows;
}

class RoundTripTest : public FileTest, public testing::WithParamInterface<Subject> {
 protected:
  std::string Bytes(const std::vector<Row>& rows) {
    return Written(GetParam().make, Mixed(), rows);
  }
  Contents ReadBack(std::string_view bytes, ByteRange range = {}) {
    return Read(GetParam().file, bytes, {.columns = ColumnsOf(Mixed()), .range = range});
  }
  // Whether reading refuses the file or rejects a record.
  bool Notices(std::string_view bytes) {
    try {
      return !ReadBack(bytes).rejected.empty();
    } catch (const Error&) {
      return true;
    }
  }
};

TEST_P(RoundTripTest, RowsComeBackUnchanged) {
  EXPECT_TRUE(rc::check([&](std::uint64_t seed) {
    const std::vector<Row> rows = RandomRows(seed % 20, seed);
    const Contents contents = ReadBack(Bytes(rows));
    RC_ASSERT(contents.rejected.empty());
    RC_ASSERT(contents.rows == rows);
  }));
}

TEST_P(RoundTripTest, ValuesLargerThanEveryBufferComeBack) {
  const std::vector<Row> rows = RandomRows(5, 1, 700'000);
  EXPECT_TRUE(ReadBack(Bytes(rows)).rows == rows);
}

TEST_P(RoundTripTest, RangesThatTileAFileGiveEachRowOnce) {
  const std::vector<Row> rows = RandomRows(400, 2, 1000);
  const std::string bytes = Bytes(rows);
  for (const std::size_t pieces : {2, 7, 30}) {
    std::vector<Row> joined;
    for (std::size_t i = 0; i < pieces; ++i) {
      joined.append_range(
          ReadBack(bytes, {bytes.size() * i / pieces, bytes.size() * (i + 1) / pieces}).rows);
    }
    EXPECT_TRUE(joined == rows) << pieces << " pieces gave " << joined.size() << " rows";
  }
}

TEST_P(RoundTripTest, DamagedBytesAreReportedOrReadButNeverCrash) {
  const std::string whole = Bytes(RandomRows(10, 3));
  EXPECT_TRUE(rc::check([&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::string bytes = whole;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    Notices(bytes);
  }));
}

INSTANTIATE_TEST_SUITE_P(Formats, RoundTripTest, testing::ValuesIn(Subjects()),
                         testing::PrintToStringParamName());

using BinaryFormatTest = RoundTripTest;

TEST_P(BinaryFormatTest, CutFileIsNoticed) {
  const std::string bytes = Bytes(RandomRows(10, 4));
  for (const std::size_t size : {std::size_t{7}, bytes.size() / 2 + 1, bytes.size() - 1025}) {
    EXPECT_TRUE(size > bytes.size() || Notices(bytes.substr(0, size))) << size;
  }
}

TEST_P(BinaryFormatTest, UnfinishedWriterLeavesNoWholeLookingRows) {
  std::string bytes;
  StringStream out(bytes);
  GetParam().make(out, Mixed())->Write(RandomRows(1, 5)[0]);
  // TFRecord has no ending, so its one record is whole.
  EXPECT_TRUE(GetParam().name == "TfRecord" ? !Notices(bytes)
                                            : Notices(bytes) || ReadBack(bytes).rows.empty());
}

INSTANTIATE_TEST_SUITE_P(Formats, BinaryFormatTest,
                         testing::ValuesIn(Subjects() | std::views::drop(2) |
                                           std::ranges::to<std::vector>()),
                         testing::PrintToStringParamName());

using ChecksummedFormatTest = RoundTripTest;

TEST_P(ChecksummedFormatTest, FlippedBitCostsOnlyItsOwnBlock) {
  const std::vector<Row> rows = RandomRows(40, 6, 20'000);
  std::string bytes = Bytes(rows);
  bytes[bytes.find(rows[20]["raw"].AsString().substr(100, 8))] ^= 1;
  const Contents contents = ReadBack(bytes);
  EXPECT_THAT(contents.rejected, ElementsAre(HasSubstr("malformed")));
  EXPECT_TRUE(contents.rows.front() == rows.front() && contents.rows.back() == rows.back());
  EXPECT_EQ(contents.lines.back(), 40);
}

INSTANTIATE_TEST_SUITE_P(Formats, ChecksummedFormatTest,
                         testing::ValuesIn(Subjects() | std::views::filter(&Subject::checksummed) |
                                           std::ranges::to<std::vector>()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace joist::formats
