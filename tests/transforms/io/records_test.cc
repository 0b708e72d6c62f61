#include <optional>

#include "joist/transforms/io/register.h"
#include "tests/transforms/io/fixture.h"

#include "joist/base/format.h"

namespace joist {
namespace {

struct Sale {
  auto operator<=>(const Sale&) const = default;

  std::uint32_t id = 0;
  std::string note;
  std::optional<double> price;
};
JOIST_SCHEMA(Sale, id, note, price);

// Some megabytes, so that files are split, with notes that look like records.
std::vector<Sale> Sales() {
  std::vector<Sale> sales;
  for (std::uint32_t id = 0; id < 4000; ++id) {
    std::string note = "\"";
    for (int line = 0; line < 20; ++line) note += Formatted("\n{},{:40},1", id, line);
    sales.push_back({id, note, id % 3 == 0 ? std::nullopt : std::optional(id / 4.0)});
  }
  return sales;
}

class RecordsTest : public IoTest {
 protected:
  void ExpectRoundTrip(const RowWrite& write,
                       FileRead<Sale> (*read)(std::string, ReadRowsOptions)) {
    const std::vector<Sale> sales = Sales();
    p_ | Create(sales) | write;
    joist::Run(p_);
    Pipeline second(Options());
    const auto found = Collect(second | read(folder_ / "out/x-*", {}));
    joist::Run(second);
    std::ranges::sort(*found);
    EXPECT_TRUE(*found == sales) << found->size() << " were read";
  }

  std::string prefix_ = folder_ / "out/x";
  ShardOptions one_file_{.num_shards = 1};
};

TEST_F(RecordsTest, JsonLinesComeBack) {
  ExpectRoundTrip(WriteJsonLines(prefix_, one_file_), ReadJsonLines<Sale>);
}
TEST_F(RecordsTest, CompressedJsonLinesComeBack) {
  ExpectRoundTrip(WriteJsonLines(prefix_, {".jsonl.zst"}), ReadJsonLines<Sale>);
}
TEST_F(RecordsTest, CsvComesBack) { ExpectRoundTrip(WriteCsv(prefix_, one_file_), ReadCsv<Sale>); }
TEST_F(RecordsTest, AvroComesBack) {
  ExpectRoundTrip(WriteAvro(prefix_, one_file_), ReadAvro<Sale>);
}
TEST_F(RecordsTest, ParquetComesBack) {
  ExpectRoundTrip(WriteParquet(prefix_, one_file_, {.codec = "none", .row_group_bytes = kMiB}),
                  ReadParquet<Sale>);
}
TEST_F(RecordsTest, TfRecordComesBack) {
  ExpectRoundTrip(WriteTfRecord(prefix_, one_file_), ReadTfRecord<Sale>);
}

TEST_F(RecordsTest, WebDatasetComesBack) {
  const Schema schema({{"__key__", {}}, {"txt", formats::Text()}});
  const std::vector<Row> samples = {Row(schema, {"a", "x"})};
  p_ | Create(samples) | WriteWebDataset(prefix_, {".tar"});
  joist::Run(p_);
  Pipeline second(Options());
  const auto found = Collect(second | ReadWebDataset(folder_ / "out"));
  joist::Run(second);
  EXPECT_TRUE(*found == samples);
}

TEST_F(RecordsTest, BadRecordsGoToTheErrorOutput) {
  Put(folder_ / "in.jsonl", R"({"id":1,"note":"a","other":[]}
{"id":-1,"note":"a"}
{"id":2}
{"id":
)");
  const auto [sales, errors] = p_ | ReadJsonLines<Sale>(folder_ / "in.jsonl").WithErrors();
  const auto good = Collect(sales);
  const auto bad =
      Collect(errors | Map([](const BadRecord& r) { return Formatted("{} {}", r.line, r.cause); }));
  joist::Run(p_);
  EXPECT_TRUE(*good == std::vector<Sale>({{1, "a"}}));
  EXPECT_THAT(*bad, ElementsAre("2 wrong_type", "3 wrong_type", "4 malformed"));
}

TEST_F(RecordsTest, MissingColumnIsRefusedBeforeTheJobRuns) {
  Put(folder_ / "in.csv", "id,price\n1,2\n");
  EXPECT_THAT([&] { p_ | ReadCsv<Sale>(folder_ / "in.csv"); },
              ThrowsMessage<UsageError>(HasSubstr("no column \"note\"")));
}

TEST_F(RecordsTest, ColumnThatOnlyALaterFileHasIsNotDropped) {
  Put(folder_ / "in/0.csv", "");
  Put(folder_ / "in/1.csv", "a\n1\n");
  Put(folder_ / "in/2.csv", "a,b\n1,2\n");
  EXPECT_EQ((p_ | ReadCsv(folder_ / "in")).schema().ToString(), "{a: string?}");
  EXPECT_THAT([&] { joist::Run(p_); }, ThrowsMessage<Error>(HasSubstr("2.csv has a column \"b\"")));
}

TEST_F(RecordsTest, RegistryConvertsBetweenFormats) {
  Put(folder_ / "in.csv", "a;b\n1;2\n;\n");
  Registry registry;
  RegisterIoTransforms(registry);
  const auto read = registry.Apply(p_, "ReadFromCsv", MakeConfig({{"path", folder_ / "in.csv"}}));
  registry.Apply(p_, "WriteToJson", MakeConfig({{"path", prefix_}, {"suffix", ".jsonl"}}),
                 {{"input", read.at("output")}});
  joist::Run(p_);
  EXPECT_THAT(SortedLines(prefix_ + "-*.jsonl"),
              ElementsAre(R"({"a":1,"b":2})", R"({"a":null,"b":null})"));
}

}  // namespace
}  // namespace joist
