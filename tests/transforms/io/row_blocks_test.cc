// Where rows travel in blocks: to a fixed number of shards, and out of a compressed file.

#include "tests/transforms/io/fixture.h"

#include "joist/base/format.h"
#include "joist/formats/compression.h"

namespace joist {
namespace {

class RowBlocksTest : public IoTest {
 protected:
  // As WriteJsonLines spells them. Some are larger than a block, and together they fill many.
  static std::vector<std::string> Lines() {
    std::vector<std::string> lines;
    for (std::uint64_t id = 0; id < 30'000; ++id) {
      const std::string note = id % 7000 == 1 ? std::string(1'200'000, 'x') : std::to_string(id);
      lines.push_back(Formatted(
          R"({{"id":{},"note":"é{}","price":{},"sold":{},"tags":[{}],"place":{{"x":{}}}}})",
          id * 0x9E3779B97F4A7C15 >> (1 + id % 50), note, id % 3 == 0 ? "null" : "0.1", id % 2 == 0,
          id % 5 == 0 ? "" : R"("a","")", id));
    }
    return lines;
  }

  std::string Save(const std::string& name, const std::vector<std::string>& lines) const {
    const std::string path = folder_ / name;
    const auto out =
        formats::Compress(storage::FileSystemFor(path).Create(path, storage::Durability::kSynced),
                          formats::CompressionFromName(path));
    for (const std::string& line : lines) out->Write(line + "\n");
    out->Close();
    return path;
  }

  void ExpectLines(const std::string& pattern, std::vector<std::string> lines) const {
    std::ranges::sort(lines);
    const std::vector<std::string> found = SortedLines(folder_ / pattern);
    EXPECT_TRUE(found == lines) << pattern << " has " << found.size() << " of " << lines.size();
  }
};

TEST_F(RowBlocksTest, EachRowReachesOneShard) {
  const auto rows = p_ | ReadJsonLines(Save("in.jsonl", Lines()));
  rows | WriteJsonLines(folder_ / "three/x", {.num_shards = 3});
  rows | WriteParquet(folder_ / "one/x", {.num_shards = 1});
  joist::Run(p_);
  ExpectLines("three/*", Lines());
  EXPECT_THAT(NamesIn("one"), ElementsAre("x-00000-of-00001"));
  EXPECT_NEAR(SortedLines(folder_ / "three/x-00002-of-00003").size(), 10'000, 3);

  // These come as columns.
  Pipeline second(Options());
  second | ReadParquet(folder_ / "one/*") | WriteJsonLines(folder_ / "two/x", {.num_shards = 2});
  joist::Run(second);
  ExpectLines("two/*", Lines());
}

TEST_F(RowBlocksTest, CompressedFileGivesEachRowAndFaultOnce) {
  std::vector<std::string> lines;
  std::vector<std::string> good;
  std::vector<std::int64_t> faults;
  for (const std::string& line : Lines()) {
    const bool bad = (lines.size() >= 20'000 && lines.size() < 23'000) || lines.size() % 999 == 29;
    lines.push_back(bad ? "{" : line);
    bad ? faults.push_back(std::ssize(lines)) : good.push_back(line);
  }
  const auto [rows, errors] = p_ | ReadJsonLines(Save("in.jsonl.gz", lines)).WithErrors();
  rows | WriteJsonLines(folder_ / "out/x");
  const auto found = Collect(errors | Map([](const BadRecord& record) { return record.line; }));
  joist::Run(p_);
  ExpectLines("out/*", good);
  EXPECT_EQ(*found, faults);
}

TEST_F(RowBlocksTest, CsvColumnsGiveEachRowAndFaultOnce) {
  std::vector<std::string> lines = {"id,note,price"};
  std::vector<std::string> good;
  std::vector<std::int64_t> faults;
  for (std::int64_t id = 0; id < 60'000; ++id) {
    if (id % 1025 == 1024 || id % 5000 < 2 || id == 59'999) {
      lines.emplace_back(id % 2 == 0 ? "1,a,dear" : "1,a");
      faults.push_back(std::ssize(lines));
    } else if (id % 3 == 0) {
      lines.push_back(Formatted(R"({},"""é"", {}",)", id, id * id));
      good.push_back(Formatted(R"({{"id":{},"note":"\"é\", {}","price":null}})", id, id * id));
    } else {
      lines.push_back(Formatted("{0},{1},{0}.5", id, id * id));
      good.push_back(Formatted(R"({{"id":{0},"note":"{1}","price":{0}.5}})", id, id * id));
    }
  }
  const ReadRowsOptions options{
      .types = {{"id", {FieldType::kInt64}}, {"price", {FieldType::kDouble, true}}}};
  for (const char* name : {"in.csv", "in.csv.zst"}) {
    Pipeline p(Options());
    const auto [rows, errors] = p | ReadCsv(Save(name, lines), options).WithErrors();
    rows | WriteJsonLines(folder_ / "out/x");
    const auto found = Collect(errors | Map([](const BadRecord& record) { return record.line; }));
    joist::Run(p);
    ExpectLines("out/*", good);
    std::ranges::sort(*found);
    EXPECT_EQ(*found, faults) << name;
  }
}

TEST_F(RowBlocksTest, FaultInACompressedFileEndsTheJob) {
  std::vector<std::string> lines = Lines();
  lines[10'000] = "{";
  p_ | ReadJsonLines(Save("in.jsonl.zst", lines)) | WriteJsonLines(folder_ / "out/x");
  EXPECT_THAT([&] { joist::Run(p_); }, ThrowsMessage<Error>(HasSubstr("in.jsonl.zst:10001")));
}

}  // namespace
}  // namespace joist
