#include "joist/formats/csv.h"

#include <random>

#include "tests/formats/fixture.h"

#include "joist/base/format.h"

namespace joist::formats {
namespace {

using namespace std::string_literals;
using CsvTest = FileTest;

TEST_F(CsvTest, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const std::pair<const char*, const char*> files[] = {
      {"semicolons.csv", "id;url;caption\n1;a.jpg;x, y\n2;b.jpg;z\n"},
      {"tabs.csv", "id\turl\tcaption\n1\ta.jpg\tx, y\n2\tb.jpg\t\"z\"\n"},
      {"pipes.CSV", "id|url|caption\n1|a.jpg|x, y\n2|b.jpg|z"},
      {"commas.tsv", "id,url,caption\n1,a.jpg,\"x, y\"\n2,b.jpg,z\n"},
      {"all_quoted.tsv", "\"id\"\t\"url\"\t\"caption\"\n1\t\"a.jpg\"\t\"x, y\"\n2\tb.jpg\tz\n"},
      {"excel_text.txt", "id\turl\tcaption\r\n1\ta.jpg\tx, y\r\n2\tb.jpg\tz\r\n"},
      {"sep_line.csv", "sep=^\r\nid^url^caption\r\n1^a.jpg^x, y\r\n2^b.jpg^z\r\n"},
      {"spaces.csv", "id, url, caption\n1, a.jpg, \"x, y\"\n2, b.jpg, z\n"},
      {"names.csv", "ID ,Image_URL , Text\n1,a.jpg,\"x, y\"\n2,b.jpg,z\n"},
      {"title.csv", "My \"photos,,\n\n# url\n,,\nid,url,caption\n1,a.jpg,\"x, y\"\n2,b.jpg,z\n"},
      {"details.csv", "URL,https://example.com\nid,url,caption\n1,a.jpg,\"x, y\"\n2,b.jpg,z\n"},
      {"filler.csv", "id,url,caption\n\n1,a.jpg,\"x, y\"\n,,\n  \n2,b.jpg,z\n,,\n"},
      {"cr.csv", "id,url,caption\r1,a.jpg,\"x, y\"\r2,b.jpg,z\r"},
      {"cr_cr_lf.csv", "id,url,caption\r\r\n1,a.jpg,\"x, y\"\r\r\n2,b.jpg,z\r\r\n"},
      {"wide.csv", "id,url,caption,,\n1,a.jpg,\"x, y\",,\n2,b.jpg,z\n"},
      {"wide_rows.csv", "id,url,caption\n1,a.jpg,\"x, y\",\n2,b.jpg,z,\n"},
      {"joined.csv", "id,url,caption\n1,a.jpg,\"x, y\"\n\xEF\xBB\xBFid,url,caption\n2,b.jpg,z\n"},
      {"reordered.csv", "id,url,caption\n1,a.jpg,\"x, y\"\ncaption,id,url\nz,2,b.jpg\n"},
  };
  for (const auto& [name, bytes] : files) {
    SCOPED_TRACE(name);
    const Contents contents = Read(name, bytes, Manifest());
    EXPECT_THAT(contents.json, ElementsAre(R"({"id":"1","url":"a.jpg","caption":"x, y"})",
                                           R"({"id":"2","url":"b.jpg","caption":"z"})"));
    EXPECT_THAT(contents.rejected, IsEmpty());
  }
}

TEST_F(CsvTest, EarlierAlternativeAndExactCaseWin) {
  EXPECT_THAT(Read("a.csv", "url,ID,IMAGE_URL,id\n1,2,3,4\n", Manifest()).json,
              ElementsAre(R"({"id":"4","url":"3","caption":null})"));
}

TEST_F(CsvTest, TellsWhichOptionalColumnsItFound) {
  const auto reader = OpenTable(Save("a.csv", "url,text\n"), Manifest());
  EXPECT_FALSE(reader->found(0));
  EXPECT_TRUE(reader->found(2));
}

TEST_F(CsvTest, MissingColumnNamesTheFileAndItsColumns) {
  EXPECT_THAT([&] { Read("a.csv", "link;title\nx;y\n", Manifest()); },
              ThrowsMessage<UsageError>(
                  testing::AllOf(HasSubstr(R"(a.csv has no column "image_url" or "url")"),
                                 HasSubstr(R"("link", "title")"), HasSubstr("--columns"))));
}

TEST_F(CsvTest, StrayQuoteCostsOnlyItsOwnRow) {
  for (const char* last : {"z", "\"z\""}) {
    const Contents contents =
        Read("a.csv", Formatted("id,url,caption\n1,a,\"open\n2,b,y\n3,c,{}\n", last));
    EXPECT_THAT(contents.rejected, ElementsAre("2 malformed"));
    EXPECT_THAT(contents.lines, ElementsAre(3, 4));
  }
}

TEST_F(CsvTest, EveryLineWithAnOpenQuoteIsReported) {
  std::string bytes = "a,b\n";
  for (int i = 0; i < 20'000; ++i) bytes += "x\",\"y\n";
  EXPECT_EQ(Read("a.csv", bytes).rejected.size(), 20'000);
}

TEST_F(CsvTest, UnquotedCommaIsNotTakenForAnEmptyLastColumn) {
  const Contents contents = Read("a.csv", "url,caption,note\na,b,\nc,red, green,\n");
  EXPECT_THAT(contents.rejected, ElementsAre("3 malformed"));
}

TEST_F(CsvTest, LinesAreCountedThroughQuotedLineBreaks) {
  const Contents contents = Read("a.csv", "a,b\r1,\"x\ny\n\"\r2\r3,z\r");
  EXPECT_THAT(contents.json, ElementsAre(R"({"a":"1","b":"x\ny\n"})", R"({"a":"3","b":"z"})"));
  EXPECT_THAT(contents.rejected, ElementsAre("5 malformed"));
}

TEST_F(CsvTest, PiecesGiveTheRowsOfTheWholeFileWhereverQuotesStand) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (std::string text : {"a,b\n", "a, b\n"}) {
    for (int i = 0; i < 6000; ++i) text += "\"\"\",,x \n\n"[random() % 9];
    const std::string path = Save("quotes.csv", text);
    ReadOptions options;
    const Contents whole = ReadAll(path, options);
    std::vector<std::uint64_t> ends = CsvRecordStarts(path, options, 1);
    EXPECT_GT(ends.size(), 100U);
    ends.push_back(text.size());
    Contents joined;
    for (std::uint64_t begin = 0; const std::uint64_t end : ends) {
      options.range = {.begin = std::exchange(begin, end), .end = end, .aligned = true};
      const Contents piece = ReadAll(path, options);
      joined.json.append_range(piece.json);
      joined.rejected.append_range(piece.rejected);
    }
    EXPECT_EQ(joined.json, whole.json);
    EXPECT_EQ(joined.rejected, whole.rejected);
  }
}

TEST_F(CsvTest, Utf16NeedsItsEncodingNamed) {
  const std::string bytes = "\xFF\xFEu\0r\0l\0\n\0\xE9\0\n\0\x00\xD8\n\0b\0"s;
  EXPECT_THAT([&] { Read("a.csv", bytes); },
              ThrowsMessage<UsageError>(HasSubstr("--encoding UTF-16")));
  const Contents contents = Read("a.csv", bytes, {.encoding = "utf-16"});
  EXPECT_THAT(contents.json, ElementsAre(R"({"url":"é"})", R"({"url":"b"})"));
  EXPECT_THAT(contents.rejected, ElementsAre("3 bad_encoding"));
}

TEST_F(CsvTest, EncodingHoldsAcrossBuffers) {
  std::string bytes = "word\n";
  for (int i = 0; i < 50'000; ++i) bytes += "\x80\xE9\x80\n";
  const Contents contents = Read("a.csv", bytes, {.encoding = "windows-1252"});
  EXPECT_EQ(std::ranges::count(contents.json, R"({"word":"€é€"})"), 50'000);
  EXPECT_THROW(Read("a.csv", bytes, {.encoding = "klingon"}), UsageError);
}

TEST_F(CsvTest, TypedColumnsAreParsedOrRejected) {
  const Schema schema({{"n", {FieldType::kInt32}}, {"x", {FieldType::kDouble, true}}});
  const Contents contents = Read("a.csv", "n,x\n 1,\n2.0,1e3\n3000000000,1\n4,\"1,5\"\n,1\n",
                                 {.columns = ColumnsOf(schema)});
  EXPECT_THAT(contents.json, ElementsAre(R"({"n":1,"x":null})", R"({"n":2,"x":1000.0})"));
  EXPECT_THAT(contents.rejected, ElementsAre("4 wrong_type", "5 wrong_type", "6 wrong_type"));
}

TEST_F(CsvTest, UrlListSkipsItsHeaderAndKeepsCommas) {
  EXPECT_THAT(Read("a.txt", "# mine\nURL\n a,b.jpg \n\"c,d.jpg\"\n", Manifest()).json,
              ElementsAre(R"({"id":null,"url":"a,b.jpg","caption":null})",
                          R"({"id":null,"url":"c,d.jpg","caption":null})"));
}

TEST_F(CsvTest, QuotedLookingTsvIsKeptAndPointedOut) {
  testing::internal::CaptureStderr();
  const Contents contents = Read("a.tsv", "a\tb\n1\t\"27\"\" wide\"\n");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("--tsv-quoting"));
  EXPECT_EQ(contents.rows.at(0)["b"], Value("\"27\"\" wide\""));
}

TEST_F(CsvTest, UrlThatHoldsColumnNamesIsNoHeader) {
  EXPECT_THAT(Read("a.txt", "a.jpg\nhttps://example.com/b?fields=x,url,id\n", Manifest()).lines,
              ElementsAre(1, 2));
}

TEST_F(CsvTest, WorkbookIsNamedAsSuch) {
  EXPECT_THAT([&] { Read("a.xlsx", "PK\x03\x04 and so on", Manifest()); },
              ThrowsMessage<UsageError>(HasSubstr("Excel workbook")));
}

TEST_F(CsvTest, APictureIsNotTakenForATable) {
  const std::string start("\xFF\xD8\xFF\xE0\0\x10JFIF\0\t\n", 13);
  EXPECT_THAT([&] { Read("a.jpg", start, Manifest()); },
              ThrowsMessage<UsageError>(HasSubstr("is not a text file")));
}

TEST(CsvWriterTest, FormulasStayTextInSpreadsheetsWhenAsked) {
  const Schema schema({{"a", Text()}, {"n", {FieldType::kInt64}}});
  const auto make = [](storage::OutputStream& out, Schema of) {
    return MakeCsvWriter(out, of, {.for_spreadsheets = true});
  };
  EXPECT_EQ(Written(make, schema, {Row(schema, {"=1+1", -1})}), "a,n\n\"'=1+1\",-1\n");
}

}  // namespace
}  // namespace joist::formats
