#include <gtest/gtest.h>

#include <cmath>

#include "joist/transforms/ml/validate_data.h"
#include "joist/transforms/ml/validate_model.h"
#include "joist/transforms/ml/validation/statistics.h"
#include "tests/storage/scratch_folder.h"
#include "tests/transforms/ml/support.h"

namespace joist {
namespace {

using List = Value::List;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> Problems(const FieldType& type, const std::vector<Value>& values,
                                  ValidateDataSettings settings) {
  const storage::ScratchFolder folder;
  if (settings.statistics_path.empty()) settings.statistics_path = folder / "statistics.json";
  settings.fail = false;
  Pipeline pipeline;
  Collect(ColumnOf(pipeline, type, values) | ValidateData(settings));
  return ml::ReadDocument<ml::DataStatistics>(ml::kStatistics, settings.statistics_path).problems;
}

TEST(ValidateDataTest, EachRulePassesAtItsLimitAndFailsPastIt) {
  struct Case {
    FieldType type;
    std::vector<Value> values;
    ColumnRule passes;
    ColumnRule fails;
    std::string problem;
  };
  const std::string png = storage::ReadFile("tests/cases/images/one_pixel.png");
  const FieldType bytes{FieldType::kBytes};
  const FieldType list = FieldType::ArrayOf(kReal);
  const std::vector<Case> cases = {
      {kReal, {1.0, NAN, Value(), 2.0}, {.max_missing = 0.5}, {.max_missing = 0.4}, "2 of 4 rows"},
      {list, {List{1.0, NAN}}, {.max_missing = 1}, {}, "missing in 1"},
      {kWhole, {3, 9}, {.min = 3}, {.min = 4}, "number 3, below 4"},
      {list, {List{3.0, 9.5}}, {.max = 9.5}, {.max = 9}, "number 9.5, above 9"},
      {kReal, {1.0, INFINITY}, {}, {.max = 5}, "1 infinite number"},
      {kWhole, {1}, {.type = "number"}, {.type = "text"}, "is integer, not text"},
      {kText, {"1"}, {.type = "text"}, {.min = 0}, "no number to check"},
      {kText, {"a", "c", "b"}, {.values = {"a", "b", "c"}}, {.values = {"a"}}, "such as \"b\""},
      {kWhole, {0, 2}, {.values = {"0", "2"}}, {.values = {"0", "1"}}, "such as \"2\""},
      {kReal, {1.0, 2.5}, {.values = {"1.0", "2.50"}}, {.values = {"1"}}, "such as \"2.5\""},
      {kText, {"né"}, {.max_length = 2}, {.min_length = 3}, "length 2, below 3"},
      {list, {List{}}, {.max_length = 0}, {.min_length = 1}, "length 0"},
      {bytes, {png, "<html>"}, {.type = "bytes"}, {.type = "image"}, "no image in 1 row"},
      {bytes, {png}, {.type = "image", .min_side = 1}, {.min_side = 2}, "image width 1"}};
  for (Case one : cases) {
    one.passes.column = one.fails.column = "x";
    EXPECT_THAT(Problems(one.type, one.values, {.schema = {one.passes}}), IsEmpty()) << one.problem;
    EXPECT_THAT(Problems(one.type, one.values, {.schema = {one.fails}}),
                testing::Contains(HasSubstr(one.problem)));
  }
}

TEST(ValidateDataTest, AbsentRowsAndColumnsAreProblems) {
  EXPECT_THAT(Problems(kReal, {}, {.schema = {{"y"}}, .min_rows = 1}),
              ElementsAre(HasSubstr("0 rows"), HasSubstr("no column \"y\"")));
}

TEST(ValidateDataTest, DataThatFailsDoesNotReplaceItsOwnBaseline) {
  const storage::ScratchFolder folder;
  const std::string path = folder / "statistics.json";
  Problems(kText, {"a", "b"}, {.statistics_path = path});
  const std::string before = storage::ReadFile(path);
  Pipeline pipeline;
  ColumnOf(pipeline, kText, {"c"}) | ValidateData({.statistics_path = path, .baseline_path = path});

  EXPECT_THAT([&] { joist::Run(pipeline); }, FailsWith("has drifted by 1.000"));
  EXPECT_EQ(storage::ReadFile(path), before);
}

TEST(ValidateDataTest, NoRowIsPassedOnUnlessAllChecksHold) {
  const ValidateDataSettings settings{.schema = {{.column = "x", .min = 0}}, .pass_rows = true};
  Pipeline good;
  EXPECT_THAT(CollectX(ColumnOf(good, kWhole, {1, 2}) | ValidateData(settings)),
              testing::UnorderedElementsAre("1", "2"));

  Pipeline bad;
  ColumnOf(bad, kWhole, {1, -2}) | ValidateData(settings) | Map([](const Row&) { ADD_FAILURE(); });
  EXPECT_THAT([&] { joist::Run(bad); }, FailsWith("below 0"));
}

ModelMetrics Evaluate(const FieldType& prediction, const std::vector<std::vector<Value>>& pairs,
                      const ValidateModelSettings& settings = {}) {
  const Schema schema({{"label", kWhole}, {"prediction", prediction}});
  std::vector<Row> rows;
  rows.reserve(pairs.size());
  for (const auto& pair : pairs) rows.emplace_back(schema, pair);
  Pipeline pipeline;
  return FromRow<ModelMetrics>(
      Collect((pipeline | Create(rows)).WithSchema(schema) | ValidateModel(settings)).at(0));
}

TEST(ValidateModelTest, ANullPredictionIsWrongAndANullLabelIsLeftOut) {
  const ModelMetrics metrics =
      Evaluate(kWhole, {{10, 10}, {2, Value()}, {Value(), 2}, {2, 10}, {2, 2}});
  EXPECT_EQ(metrics.rows, 4);
  EXPECT_EQ(metrics.unlabelled, 1);
  EXPECT_EQ(metrics.accuracy, 0.5);
  EXPECT_EQ(metrics.classes.at(0).label, "2");
  EXPECT_EQ(metrics.classes.at(0).mistaken_for, "10");
}

TEST(ValidateModelTest, EachThresholdCanFailTheJob) {
  const auto with = [](const ValidateModelSettings& settings) {
    const Value first = List{0.9, 0.1};
    const Value second = List{0.2, 0.8};
    return [=] {
      Evaluate(FieldType::ArrayOf(kReal), {{0, first}, {0, first}, {1, first}, {1, second}},
               settings);
    };
  };
  EXPECT_NO_THROW(
      with({.min_accuracy = 0.75, .min_precision = 0.6, .min_recall = 0.5, .min_f1 = 0.6})());
  EXPECT_THAT(with({.min_accuracy = 0.76}), FailsWith("the accuracy is 0.75, below 0.76"));
  EXPECT_THAT(with({.min_precision = 0.7}), FailsWith("precision of \"0\""));
  EXPECT_THAT(with({.min_recall = 0.6}), FailsWith("recall of \"1\""));
  EXPECT_THAT(with({.min_f1 = 0.7}), FailsWith("F1 score of \"1\""));
}

TEST(ValidateModelTest, NothingToCompareIsNoPass) {
  EXPECT_THAT([] { Evaluate(kWhole, {}); }, FailsWith("no row has a label"));
  EXPECT_THAT([] { Evaluate(kText, {{1, "1"}}); }, FailsWith("both must be"));
}

}  // namespace
}  // namespace joist
