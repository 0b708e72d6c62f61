#include "joist/base/yaml.h"

#include <gmock/gmock.h>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist {
namespace {

using Kind = YamlNode::Kind;
using testing::HasSubstr;

std::string Refusal(const std::string& text) {
  try {
    ParseYaml(text, "f.yaml");
  } catch (const UsageError& error) {
    return error.details().at + " " + error.message();
  }
  return "accepted";
}

TEST(YamlTest, ScalarsAreTypedAsPyYamlTypesThem) {
  const YamlNode list = ParseYaml("[1_000, -0x10, 1.5e+3, 1e3, '7', no, ~, 1.2.3, 09]", "")[0];
  std::vector<Kind> kinds;
  for (const YamlNode& item : list.items) kinds.push_back(item.kind);
  EXPECT_THAT(kinds, testing::ElementsAre(Kind::kInteger, Kind::kInteger, Kind::kFloat,
                                          Kind::kString, Kind::kString, Kind::kBool, Kind::kNull,
                                          Kind::kString, Kind::kString));
  EXPECT_EQ(list.items[0].integer, 1000);
  EXPECT_EQ(list.items[1].integer, -16);
  EXPECT_EQ(list.items[2].number, 1500);
}

TEST(YamlTest, NodesKnowTheirLinesInAFileFromWindows) {
  const auto documents = ParseYaml(
      "\xEF\xBB\xBF"
      "a: &x {b: 1, c: 2}\r\nd:\r\n  <<: *x\r\n  c: |\r\n    x\r\n    y\r\n---\r\n3",
      "f.yaml");
  ASSERT_EQ(documents.size(), 2);
  EXPECT_EQ(documents[0].Find("d")->Find("b")->Place(), "f.yaml:1");
  EXPECT_EQ(documents[0].Find("d")->Find("c")->Place(), "f.yaml:4");
  EXPECT_EQ(documents[0].Find("d")->Find("c")->text, "x\ny\n");
}

TEST(YamlTest, FaultsAreRefusedWithTheirLine) {
  EXPECT_THAT(Refusal("a: 1\na: 2"), HasSubstr("f.yaml:2 the key \"a\" is given twice"));
  EXPECT_THAT(Refusal("a: 1\nb: }"), HasSubstr("f.yaml:2 this is not valid YAML"));
  EXPECT_THAT(Refusal(", a"), HasSubstr("not valid YAML"));
  EXPECT_THAT(Refusal("&a [*a]"), HasSubstr("its own anchor"));
  EXPECT_THAT(Refusal(std::string(200, '[') + std::string(200, ']')), HasSubstr("nest"));
  std::string doubling = "a0: &a0 [x]\n";
  for (int i = 1; i < 60; ++i) doubling += Formatted("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(Refusal(doubling), HasSubstr("aliases add over"));
}

}  // namespace
}  // namespace joist
