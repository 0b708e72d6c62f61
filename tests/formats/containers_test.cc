// What is particular to each binary format.

#include "joist/formats/avro.h"
#include "joist/formats/parquet.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/varint.h"
#include "joist/formats/webdataset.h"
#include "tests/formats/fixture.h"

#include "joist/base/format.h"

namespace joist::formats {
namespace {

using AvroTest = FileTest;
using TfRecordTest = FileTest;
using WebDatasetTest = FileTest;

// A container with one block that claims `size` bytes.
std::string AvroFile(const std::string& schema, const std::string& block, std::int64_t size) {
  std::string bytes = Written(
      [&](auto& out, Schema of) { return MakeAvroWriter(out, of, {.avro_schema = schema}); },
      SchemaFromAvro(schema), {});
  const std::string sync = bytes.substr(bytes.size() - 16);
  AppendZigzag(1, bytes);
  AppendZigzag(size, bytes);
  return bytes + block + sync;
}

TEST_F(AvroTest, HugeLengthsAndCountsAreRejected) {
  std::string huge;
  AppendZigzag(std::int64_t{1} << 60, huge);
  for (const char* schema : {R"("bytes")", R"({"type":"array","items":"null"})"}) {
    EXPECT_THAT(Read("a.avro", AvroFile(schema, huge, std::ssize(huge))).rejected,
                ElementsAre("1 malformed"));
  }
  EXPECT_THAT(Read("a.avro", AvroFile(R"("long")", "\2", std::int64_t{1} << 60)).rejected,
              ElementsAre("1 malformed"));
}

TEST_F(AvroTest, EndlessRecursionIsRejected) {
  const std::string block(100'000, '\2');
  const char* schema =
      R"({"type":"record","name":"L","fields":[{"name":"l","type":["null","L"]}]})";
  EXPECT_THAT(Read("a.avro", AvroFile(schema, block, std::ssize(block))).rejected,
              ElementsAre("1 malformed"));
}

TEST_F(AvroTest, SchemaThatDoublesAtEachLevelIsRefused) {
  std::string schema = R"({"type":"record","name":"R0","fields":[]})";
  for (int i = 1; i < 60; ++i) {
    schema = Formatted(R"({{"type":"record","name":"R{}","fields":[{{"name":"a","type":{}}},)"
                       R"({{"name":"b","type":"R{}"}}]}})",
                       i, schema, i - 1);
  }
  EXPECT_THAT([&] { SchemaFromAvro(schema); }, ThrowsMessage<UsageError>(HasSubstr("more than")));
}

TEST(WriterTest, ValueThatItsFieldRulesOutIsRefused) {
  const Schema schema({{"n", {FieldType::kInt32}}});
  const MakeWriter makers[] = {[](auto& out, Schema of) { return MakeAvroWriter(out, of); },
                               [](auto& out, Schema of) { return MakeParquetWriter(out, of); }};
  for (const MakeWriter& make : makers) {
    for (const Value& value : {Value(), Value(std::int64_t{1} << 40)}) {
      EXPECT_THAT([&] { Written(make, schema, {Row(schema, {value})}); },
                  ThrowsMessage<Error>(HasSubstr("the field \"n\"")));
    }
  }
}

TEST_F(TfRecordTest, LengthThatSpellsTheGzipSignatureIsNotTakenForIt) {
  const std::string payload(0x088B1F, 'x');
  std::string bytes;
  StringStream out(bytes);
  WriteTfRecord(payload, out);
  TfRecordReader reader(Save("a", bytes));
  std::string_view read;
  ASSERT_EQ(reader.Next(read), ReadStatus::kRecord);
  EXPECT_TRUE(read == payload);
}

Schema Sample() { return Schema({{std::string(kSampleKey), {}}, {"txt", Text()}}); }

TEST_F(WebDatasetTest, KeysThatLoadersWouldMisreadAreRefused) {
  for (const char* key : {"a.b", "", "a/", "../a", "/a", "same"}) {
    const std::vector rows = {Row(Sample(), {"same", "x"}), Row(Sample(), {key, "y"})};
    EXPECT_THROW(Written(MakeWebDatasetWriter, Sample(), rows), Error) << key;
  }
}

TEST_F(WebDatasetTest, ArchiveCutBetweenSamplesIsNoticed) {
  const std::vector rows = {Row(Sample(), {"a", "x"}), Row(Sample(), {"b", "y"})};
  const std::string bytes = Written(MakeWebDatasetWriter, Sample(), rows);
  const Contents contents = Read("a.tar", bytes.substr(0, 2048));
  EXPECT_THAT(contents.rejected, ElementsAre("2 truncated_file"));
  EXPECT_THAT(contents.json, ElementsAre(R"({"__key__":"a","txt":"x"})"));
}

}  // namespace
}  // namespace joist::formats
