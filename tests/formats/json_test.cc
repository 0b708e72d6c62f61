#include "joist/formats/json.h"

#include <rapidcheck.h>

#include <cmath>
#include <random>
#include <ranges>

#include "tests/formats/fixture.h"

#include "joist/base/format.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using JsonTest = FileTest;

std::string Repeated(std::string_view line, std::size_t count) {
  std::string text;
  while (count-- > 0) text += line;
  return text;
}

TEST_F(JsonTest, TextColumnsKeepNumbersAsWritten) {
  const Contents contents = Read("a.jsonl",
                                 "{\"id\":1e5}\n{\"id\": 123456789012345678901234567890 }\n"
                                 "{\"id\":1.50}\n{\"id\":\"007\"}\n{\"id\":NaN}\n{\"id\":[1, 2]}\n",
                                 {.columns = {{"id", {}, true, Text()}}});
  EXPECT_THAT(
      contents.json,
      ElementsAre(R"({"id":"1e5"})", R"({"id":"123456789012345678901234567890"})",
                  R"({"id":"1.50"})", R"({"id":"007"})", R"({"id":null})", R"({"id":"[1, 2]"})"));
}

TEST_F(JsonTest, KeyMayAppearLateAndInAnotherCase) {
  const Contents contents = Read(
      "a.jsonl", Repeated("{\"url\":\"a\"}\n", 5000) + R"({"URL":"b","Caption":"c"})", Manifest());
  EXPECT_EQ(contents.json.back(), R"({"id":null,"url":"b","caption":"c"})");
}

TEST_F(JsonTest, RequiredKeyMayBeAbsentFromManyFirstRecords) {
  EXPECT_EQ(Read("a.jsonl", Repeated("{}\n", 5000) + R"({"url":"b"})", Manifest()).rows.size(),
            5001);
  EXPECT_THAT([&] { Read("a.jsonl", R"({"link":"b"})", Manifest()); },
              ThrowsMessage<UsageError>(HasSubstr("\"link\"")));
}

TEST_F(JsonTest, PageUrlDoesNotStandInForAMissingImageUrl) {
  const Contents contents =
      Read("a.jsonl", "{\"image_url\":\"a\",\"url\":\"page\"}\n{\"url\":\"page\"}\n", Manifest());
  EXPECT_EQ(contents.rows[0]["url"], Value("a"));
  EXPECT_TRUE(contents.rows[1]["url"].is_null());
}

TEST_F(JsonTest, KeysAreUnescaped) {
  EXPECT_THAT(Read("a.jsonl", R"({"\u0075rl" : "a" })", Manifest()).json,
              ElementsAre(R"({"id":null,"url":"a","caption":null})"));
}

TEST_F(JsonTest, BrokenLinesNeverChangeHowTheOthersAreRead) {
  const ReadOptions options{.columns = {{"a", {}, false, Text()}, {"n", {}, false, Text()}}};
  const std::string good = R"({"x": "é y", "n":-1.5, "a": "b", "z":true})";
  EXPECT_TRUE(rc::check([&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::string whole;
    std::vector<std::string> alone;
    for (int i = 0; i < 12; ++i) {
      std::string line = good;
      if (random() % 3 == 0) line.erase(random() % line.size(), random() % 12);
      if (random() % 6 == 0) line.insert(random() % line.size(), 1, "{}[]\",: \\\t"[random() % 10]);
      whole += line + "\n";
      alone.append_range(Read("line.jsonl", "{}\n" + line, options).json | std::views::drop(1));
    }
    const Contents together = Read("whole.jsonl", "{}\n" + whole, options);
    RC_ASSERT(std::ranges::equal(together.json | std::views::drop(1), alone));
    RC_ASSERT(together.rows.size() + together.rejected.size() == 13U);
  }));
}

TEST_F(JsonTest, OneKeyMayFillTwoColumns) {
  const ReadOptions options{.columns = {{"as_text", {"n"}, true, Text()}, {"n"}}};
  EXPECT_THAT(Read("a.jsonl", R"({"n":12})", options).json,
              ElementsAre(R"({"as_text":"12","n":12})"));
}

TEST_F(JsonTest, InferredTypesHoldEveryValueSeen) {
  const Contents contents =
      Read("a.jsonl", R"({"a":1,"b":1,"c":9007199254740993,"d":[1],"e":{"x":1}}
{"a":2,"b":0.5,"c":0.5,"d":[],"e":{"y":true},"f":null}
)");
  EXPECT_EQ(contents.schema.ToString(),
            "{a: int64?, b: double?, c: string?, d: array<int64?>?, e: {x: int64?, y: bool?}?, "
            "f: string?}");
  EXPECT_EQ(contents.rows[0]["c"], Value("9007199254740993"));
}

TEST_F(JsonTest, ValueThatDisagreesPastTheSampleIsRejectedNotAltered) {
  const std::string first =
      Formatted(R"({{"n":1,"x":0.5,"o":{{"a":1}},"pad":"{}"}})", std::string(900'000, ' ')) + "\n";
  const Contents contents = Read("a.jsonl", Repeated(first, 20) + R"({"n":1.5}
{"n":"1"}
{"x":9007199254740993}
{"o":{"b":1}}
{"other":1}
{"n":2.0,"x":3}
)");
  EXPECT_THAT(contents.rejected, ElementsAre("21 wrong_type", "22 wrong_type", "23 wrong_type",
                                             "24 wrong_type", "25 wrong_type"));
  EXPECT_EQ(contents.json.back(), R"({"n":2,"x":3.0,"o":null,"pad":null})");
}

TEST_F(JsonTest, EachBadLineIsRejectedAlone) {
  const char* const bad[] = {R"({"url":"a"},)",  R"({"url":"a"}{"url":"b"})",
                             R"({"url":a})",     R"({"url":"a" "id":1})",
                             R"({"url":"\q"})",  R"({"url":"a","x":[1})",
                             R"({"url":"a)",     R"({"url":)",
                             R"("a"})",          "12",
                             "{\"url\":\"\t\"}", R"({"url":"a"} 1)",
                             R"({"url":"a",})",  R"({"url":"a"}})"};
  const std::string good = "{\"url\":\"a\"}\n";
  for (const char* line : bad) {
    SCOPED_TRACE(line);
    const Contents contents = Read("a.jsonl", Formatted("{0}{0}{1}\n{0}", good, line), Manifest());
    EXPECT_THAT(contents.rejected, ElementsAre("3 malformed"));
    EXPECT_THAT(contents.lines, ElementsAre(1, 2, 4));
  }
}

TEST_F(JsonTest, ObjectOverTwoLinesIsTwoBadLines) {
  const Contents contents = Read("a.jsonl", "{\"a\":1}\n{\"a\":\n2}\n{\"a\":3}\n");
  EXPECT_THAT(contents.rejected, ElementsAre("2 malformed", "3 malformed"));
  EXPECT_THAT(contents.lines, ElementsAre(1, 4));
}

TEST_F(JsonTest, OtherJsonIsRefusedWithTheCure) {
  EXPECT_THAT([&] { Read("a.json", "[" + Repeated(R"({"url":"a"},)", 200'000) + "{}]"); },
              ThrowsMessage<UsageError>(HasSubstr("one JSON array")));
  EXPECT_THAT([&] { Read("a.json", "{\n  \"images\": []\n}\n"); },
              ThrowsMessage<UsageError>(HasSubstr("indented JSON")));
}

TEST_F(JsonTest, LongLineIsRejectedAndReadingGoesOn) {
  const Contents contents = Read("a.jsonl", std::string(3 * kMiB, 'x') + "\n{\"a\":1}\n");
  EXPECT_THAT(contents.rejected, ElementsAre("1 line_too_long"));
  EXPECT_THAT(contents.lines, ElementsAre(2));
}

TEST_F(JsonTest, DeepNestingIsKeptAsText) {
  const std::string deep = Repeated("[", 50'000) + Repeated("]", 50'000);
  const Contents contents = Read("a.jsonl", "{\"a\":" + deep + "}");
  EXPECT_THAT(contents.rejected, IsEmpty());
  EXPECT_EQ(contents.rows.size(), 1);
}

TEST(JsonTextTest, IsValidWhateverTheValues) {
  const Schema schema({{"a\"", Text()}, {"x", {FieldType::kDouble}}, {"b", {FieldType::kBytes}}});
  EXPECT_EQ(ToJson(Row(schema, {"\x01\\\n\xE9 é", -INFINITY * 1.0, "\xFF"})),
            R"({"a\"":"\u0001\\\n� é","x":"-Infinity","b":"/w=="})");
}

TEST(JsonWriterTest, ShortDecimalsHaveTheirShortestDigits) {
  for (int count = -20'001; count < 20'000; count += 2) {
    for (const double value : {count / 1000.0, count / 4e2, count * 0.001, count / 8.0 + 9e10}) {
      std::string json;
      std::string shortest;
      AppendJson(value, {FieldType::kDouble}, json);
      AppendNumber(value, shortest);
      ASSERT_EQ(json, shortest);
    }
  }
}

TEST(JsonWriterTest, TextIsEscapedAndMendedWhereverTheByteLies) {
  for (std::size_t before = 0; before < 20; ++before) {
    const std::string start = std::string(before, 'a') + "é";
    std::string json;
    AppendJsonString(Formatted("{0}\n東\"{0}", start), json);
    AppendJsonString(Formatted("{0}\xE6{0}", start), json);
    EXPECT_EQ(json, Formatted("\"{0}\\n東\\\"{0}\"\"{0}\uFFFD{0}\"", start));
  }
}

}  // namespace
}  // namespace joist::formats
