#include "joist/base/yaml.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist {
namespace {

using testing::AllOf;
using testing::HasSubstr;

YamlNode Parse(const std::string& text) { return YamlNode::Parse({"f.yaml", text}); }

std::string FailureOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "no failure";
}

TEST(SuggestTest, NamesTheNearestOrListsAll) {
  const std::vector<std::string> names = {"Filter", "Flatten", "group_by"};
  EXPECT_EQ(Suggest("Fitler", names), "did you mean \"Filter\"?");
  EXPECT_EQ(Suggest("groupBy", names), "did you mean \"group_by\"?");
  EXPECT_EQ(Suggest("Sql", names), "the choices are Filter, Flatten, group_by");
}

TEST(YamlTest, TypesScalarsAsPyYamlDoes) {
  EXPECT_EQ(
      Parse("[1, -1_0, 0x1f, 010, 09, 1., .5, 1e3, 1.0e+3, yes, Off, ~, '1', 1a, .inf]").ToJson(),
      R"([1, -10, 31, 8, "09", 1.0, 0.5, "1e3", 1000.0, true, false, null, "1", "1a", .inf])");
}

TEST(YamlTest, ASettingIsReadAsJson) {
  const YamlNode node =
      YamlNode::Parse({.name = "s", .text = R"([1e-07, "\ud83d\ude00"])", .is_setting = true});
  EXPECT_EQ(node.ToJson(), "[1e-07, \"\U0001F600\"]");
}

TEST(YamlTest, ResolvesAliasesAndMergeKeys) {
  EXPECT_EQ(Parse("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}").Get("b").ToJson(),
            R"({"q": 3, "p": 1})");
}

TEST(YamlTest, FailuresHaveLineColumnAndSuggestion) {
  const YamlNode node =
      Parse("\xEF\xBB\xBFtop:\r\n  nmae: 1\r\n  text: |\r\n    a +\r\n      b\r\n");
  EXPECT_THAT(FailureOf([&] { node.Get("top").AllowKeys({"name", "text"}); }),
              AllOf(HasSubstr("f.yaml:2:3"), HasSubstr("did you mean \"name\"?")));
  EXPECT_EQ(node.Get("top").Get("text").Place(6), "f.yaml:5:7");
  EXPECT_EQ(node.Place({"top", "nmae"}, {}), "f.yaml:2:9");
}

TEST(YamlTest, RefusesWhatItCannotHold) {
  EXPECT_THAT(FailureOf([] { Parse("a: 1\na: 2"); }), HasSubstr("repeated"));
  EXPECT_THAT(FailureOf([] { Parse("é: caf\xE9 noir"); }),
              HasSubstr("UTF-8 text\n  at:    f.yaml:1:7"));
  EXPECT_THAT(FailureOf([] { Parse("a: [1"); }), HasSubstr("not valid YAML"));
  EXPECT_THAT(FailureOf([] { Parse(", a"); }), HasSubstr("not valid YAML"));
  EXPECT_THAT(FailureOf([] { Parse("&a [*a]"); }), HasSubstr("its own anchor"));
  EXPECT_THAT(FailureOf([] { Parse("99999999999999999999"); }), HasSubstr("64 bits"));
  EXPECT_THAT(FailureOf([] { Parse(std::string(200, '[') + std::string(200, ']')); }),
              HasSubstr("deeper than 100"));
  std::string doubling = "- &a0 [x, x]\n";
  for (int i = 0; i < 40; ++i) {
    doubling += Formatted("- &a{0} [*a{1}, *a{1}]\n", i + 1, i);
  }
  EXPECT_THAT(FailureOf([&] { Parse(doubling); }), HasSubstr("more than 1,000,000 values"));
}

}  // namespace
}  // namespace joist
