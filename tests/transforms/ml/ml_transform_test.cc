#include "joist/transforms/ml/ml_transform.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "joist/transforms/core/assert_that.h"
#include "joist/transforms/core/test_stream.h"
#include "joist/transforms/core/window_into.h"
#include "joist/transforms/ml/features/artifacts.h"
#include "tests/storage/scratch_folder.h"
#include "tests/transforms/ml/support.h"

namespace joist {
namespace {

using List = Value::List;
using testing::UnorderedElementsAre;

class MLTransformTest : public testing::Test {
 protected:
  std::vector<std::string> Write(const FieldType& type, const std::vector<Value>& values,
                                 std::vector<MLOperation> operations, bool keep_scalars = true) {
    for (MLOperation& operation : operations) operation.config.columns = {"x"};
    Pipeline pipeline;
    return CollectX(ColumnOf(pipeline, type, values) |
                    MLTransform({.write_artifact_location = folder_.path(),
                                 .transforms = operations,
                                 .keep_scalars = keep_scalars,
                                 .overwrite = true}));
  }

  std::vector<std::string> Read(const FieldType& type, const std::vector<Value>& values) {
    Pipeline pipeline;
    return CollectX(ColumnOf(pipeline, type, values) |
                    MLTransform({.read_artifact_location = folder_.path()}));
  }

  storage::ScratchFolder folder_;
};

TEST_F(MLTransformTest, ALaterOperationLearnsFromTheResultsOfAnEarlierOne) {
  EXPECT_THAT(Write(kWhole, {0, 2, 5, 8}, {{"ScaleTo01"}, {"ScaleByMinMax", {.max_value = 100}}},
                    /*keep_scalars=*/false),
              UnorderedElementsAre("[0.0]", "[25.0]", "[62.5]", "[100.0]"));
  EXPECT_THAT(Read(kWhole, {16}), UnorderedElementsAre("[200.0]"));
}

TEST_F(MLTransformTest, NullsAndNumbersThatAreNotFiniteDoNotSpoilTheStatistics) {
  EXPECT_THAT(Write(kReal, {1.0, 3.0, Value(), NAN, INFINITY}, {{"ScaleToZScore"}}),
              UnorderedElementsAre("-1.0", "1.0", "null", "\"NaN\"", "\"Infinity\""));
  EXPECT_THAT([&] { Write(kReal, {Value(), NAN}, {{"ScaleToZScore"}}); }, FailsWith("no finite"));
  EXPECT_THAT([&] { Write(kReal, {}, {{"ScaleTo01"}}); }, FailsWith("no finite"));
}

TEST_F(MLTransformTest, AConstantColumnDividesByNoZero) {
  EXPECT_THAT(Write(kReal, {0.1, 0.1, 0.1}, {{"ScaleToZScore"}}), testing::Each("0.0"));
  EXPECT_THAT(Write(kReal, {0.0, 0.0}, {{"ScaleTo01"}}), testing::Each("0.5"));
}

TEST_F(MLTransformTest, ALargeMeanLosesNoPrecision) {
  EXPECT_THAT(Write(kReal, {1e15 + 1, 1e15 + 3}, {{"ScaleToZScore"}}),
              UnorderedElementsAre("-1.0", "1.0"));
}

TEST_F(MLTransformTest, ElementwiseLearnsEachPositionApart) {
  const FieldType pairs = FieldType::ArrayOf(kWhole);
  EXPECT_THAT(Write(pairs, {List{0, 30}, List{4, 10}}, {{"ScaleTo01", {.elementwise = true}}}),
              UnorderedElementsAre("[0.0,1.0]", "[1.0,0.0]"));
  EXPECT_THAT([&] { Read(pairs, {List{1}, List{1, 2, 3}}); }, FailsWith("longer than the 2"));
}

TEST_F(MLTransformTest, ABucketCountsTheBoundariesAtOrBelowANumber) {
  EXPECT_THAT(Write({FieldType::kFloat}, {0.0, 0.7F, 5.0, NAN},
                    {{"ApplyBuckets", {.bucket_boundaries = {0.7, 2}}}}),
              UnorderedElementsAre("0", "1", "2", "2"));
}

TEST_F(MLTransformTest, AVocabularyIsAFileOfTokensByFallingCount) {
  EXPECT_THAT(Write(kText, {"a b,a", " c  b a", "d\ne"},
                    {{"ComputeAndApplyVocabulary", {.split_string_by_delimiter = " ,"}}}),
              UnorderedElementsAre("[0,1,0]", "[2,1,0]", "[-1]"));
  EXPECT_EQ(storage::ReadFile(folder_ / "vocabulary_x.txt"), "a\nb\nc\n");

  storage::Put(folder_ / "vocabulary_x.txt", "a\r\nb\r\nc\r\n");
  EXPECT_THAT([&] { Read(kText, {"a"}); }, FailsWith("CRLF"));
}

TEST_F(MLTransformTest, AVocabularyLargerThanItsTableIsCountedExactly) {
  std::vector<Value> values;
  values.reserve(120'000);
  for (int i = 0; i < 120'000; ++i) values.emplace_back(i % 1000 == 0 ? i % 3000 : i);
  Pipeline pipeline({.threads = 2, .memory_limit = 16 << 20});
  ColumnOf(pipeline, kWhole, values) |
      MLTransform({.write_artifact_location = folder_.path(),
                   .transforms = {{"ComputeAndApplyVocabulary",
                                   {.columns = {"x"}, .frequency_threshold = 40}}}});
  joist::Run(pipeline);
  EXPECT_EQ(storage::ReadFile(folder_ / "vocabulary_x.txt"), "2000\n1000\n0\n");
}

TEST_F(MLTransformTest, ArtifactsAreNotReplacedUnasked) {
  Write(kWhole, {1, 2}, {{"ScaleTo01"}});
  Pipeline pipeline;
  const auto again = MLTransform({.write_artifact_location = folder_.path(),
                                  .transforms = {{"ScaleTo01", {.columns = {"x"}}}}});
  EXPECT_THAT([&] { ColumnOf(pipeline, kWhole, {1}) | again; }, FailsWith("already"));
}

TEST_F(MLTransformTest, AStreamCanReplayButNotLearn) {
  Write(kWhole, {0, 4}, {{"ScaleTo01"}});
  const Schema schema({{"x", kWhole}});
  Pipeline pipeline;
  const auto stream =
      (pipeline | TestStream<int>().Add(Timestamp{70'000}, 1) | Map([schema](int x) {
         return Row(schema, {x});
       })).WithSchema(schema) |
      WindowInto(FixedWindows(Minutes(1)));
  AssertThat(stream | MLTransform({.read_artifact_location = folder_.path()}) |
             Map([](const Row& row) { return row["x"].AsDouble(); }))
      .InWindow({Timestamp{60'000}, Timestamp{120'000}})
      .ContainsInAnyOrder({0.25});
  joist::Run(pipeline);

  const auto learn = MLTransform({.write_artifact_location = folder_ / "new",
                                  .transforms = {{"ScaleTo01", {.columns = {"x"}}}}});
  EXPECT_THAT([&] { stream | learn; }, FailsWith("no end"));
}

TEST_F(MLTransformTest, WrongSettingsAreRefusedBeforeTheJob) {
  const auto refused = [&](const MLOperation& operation) {
    return [=, this] { Write(kReal, {1.0}, {operation}); };
  };
  EXPECT_THAT(refused({"ScaleToZscore"}), FailsWith("did you mean \"ScaleToZScore\""));
  EXPECT_THAT(refused({"ScaleTo01", {.top_k = 3}}), FailsWith("no setting \"top_k\""));
  EXPECT_THAT(refused({"Bucketize"}), FailsWith("num_buckets"));
  EXPECT_THAT(refused({"ApplyBuckets", {.bucket_boundaries = {2, 1}}}), FailsWith("rising"));
  EXPECT_THAT(refused({"ComputeAndApplyVocabulary"}), FailsWith("text or integers"));
}

TEST_F(MLTransformTest, ForeignOrDamagedArtifactsAreRefused) {
  Write(kWhole, {1, 2}, {{"ScaleTo01"}});
  const std::string path = folder_ / "attributes.json";
  const std::string saved = storage::ReadFile(path);
  const auto reading = [&](const std::string& text) {
    return [=, this] {
      storage::Put(path, text);
      Read(kWhole, {1});
    };
  };
  EXPECT_NO_THROW(reading("\xEF\xBB\xBF" + saved)());
  EXPECT_THAT(reading(saved.substr(0, saved.size() / 2)), FailsWith("is damaged"));
  EXPECT_THAT(reading(R"([{"py/object": "x"}])"), FailsWith("Beam Python"));
  EXPECT_THAT(reading(R"({"format": "joist.ml_transform", "format_version": 2, "new": [1]})"),
              FailsWith("upgrade Joist"));
}

RC_GTEST_PROP(ArtifactsTest, NumbersAreReadBackExactly, (const std::vector<std::uint64_t>& bits)) {
  ml::Fitted fitted{.feature = {.type = "ScaleToZScore", .column = "x", .statistics = {{}}}};
  for (const std::uint64_t one : bits) {
    const auto any = std::bit_cast<double>(one * 0x9E3779B97F4A7C15);
    fitted.feature.statistics.push_back(
        {.max = static_cast<double>(one) * 1001, .mean = std::isnan(any) ? 0 : any});
  }
  const storage::ScratchFolder folder;
  ml::WriteArtifacts(folder.path(), {fitted}, false);
  RC_ASSERT(ToRow(ml::ReadAttributes(folder.path()).transforms[0]) == ToRow(fitted.feature));
}

}  // namespace
}  // namespace joist
