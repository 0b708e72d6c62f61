#include "joist/workflow/spec/spec.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "joist/base/error.h"
#include "joist/workflow/run/placeholders.h"

namespace joist::workflow {
namespace {

Json Evaluate(const std::string& text) {
  const Json values = {{"n", 3}, {"rate", 0.5}, {"word", "it's"}, {"on", true}};
  return Condition::Parse(text).Evaluate([&](const auto& name) { return values.at(name.back()); });
}

TEST(ConditionTest, ReadsWhatTheCompilersWrite) {
  for (const char* truth : {
           "int(inputs.parameter_values['n']) == 3",
           "!(double(int(inputs.parameter_values['n'])) < 2.5) && rate >= 1e-05",
           R"(word == "it's" && word == 'it\'s' && word < 'j')",
           "n > -1 || missing && missing",
           "false && missing || on",
           "n == '3' && on == 'True' && n != 'three' && int(rate) == 0",
       }) {
    EXPECT_EQ(Evaluate(truth), true) << truth;
  }
  EXPECT_EQ(Evaluate("n <= 2"), false);
  EXPECT_THROW(Evaluate("word < 1"), Error);
}

TEST(ConditionTest, RefusesWhatItCannotRead) {
  for (const char* text : {"", "n ==", "(n", "n + 1", "'open", "a[1]", "1x", "n = 1"}) {
    EXPECT_THROW(Condition::Parse(text), UsageError) << text;
  }
  EXPECT_THROW(Condition::Parse(std::string(100'000, '(')), UsageError);
}

RC_GTEST_PROP(ConditionTest, AnyTextIsReadOrRefused, ()) {
  const auto letters = rc::gen::elementOf(std::string("a1.'\"\\[]()!=<&|- "));
  const auto text = *rc::gen::container<std::string>(letters);
  try {
    Condition::Parse(text).Evaluate([](const auto& /*name*/) { return Json(1); });
  } catch (const Error& error) {
    RC_ASSERT(!error.message().empty());
  }
}

RC_GTEST_PROP(ValueTest, ANumberSurvivesACommandLineWithoutAnExponent, (double number, int power)) {
  number = std::ldexp(number, power % 900);
  RC_PRE(std::isfinite(number));
  RC_ASSERT(!Text(number).contains('e'));
  RC_ASSERT(ParseValue(Text(number), Type::kFloat)->get<double>() == number);
}

TEST(ValueTest, TextIsReadAsItsType) {
  EXPECT_EQ(Text(*ParseValue("9007199254740993\r\n", Type::kInteger)), "9007199254740993");
  EXPECT_EQ(Text(*Convert(1.472953e+06, Type::kInteger)), "1472953");
  EXPECT_EQ(*ParseValue("True\n", Type::kBoolean), true);
  EXPECT_FALSE(ParseValue("1.5", Type::kInteger));
  EXPECT_FALSE(ParseValue("nan", Type::kFloat));
  EXPECT_FALSE(ParseValue("\xff", Type::kString));
  EXPECT_FALSE(ParseValue(std::string(200, '[') + std::string(200, ']'), Type::kList));
}

TEST(ValueTest, QuantitiesAreThoseOfKubernetes) {
  EXPECT_EQ(ParseQuantity("500m"), 0.5);
  EXPECT_EQ(ParseQuantity("1.5G"), 1.5e9);
  EXPECT_EQ(ParseQuantity("2Ki"), 2048);
  EXPECT_FALSE(ParseQuantity("4GB"));
  EXPECT_FALSE(ParseQuantity("-1"));
}

RC_GTEST_PROP(PlaceholdersTest, AValueArrivesWholeAndUnexpanded, ()) {
  const std::string placeholder = "{{$.inputs.parameters['x']}}";
  const std::vector<std::string> pieces = {placeholder, "{{$}}", "{\"Concat\": [", "]}", " ", "\""};
  std::string value;
  for (const auto& piece :
       *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))) {
    value += piece;
  }
  const RunFacts run;
  const Json input = ExecutorInputFor({{"x", Share({.parameter = value})}});
  const std::vector<std::string> expected = {value, "{" + value + value + "}", "-" + value};
  RC_ASSERT(Placeholders(run, "task", input)
                .Arguments({placeholder, "{" + placeholder + placeholder + "}",
                            R"({"Concat": ["-", ")" + placeholder + "\"]}"}) == expected);
}

}  // namespace
}  // namespace joist::workflow
