#include "joist/transforms/image/image_steps.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "joist/image/image.h"
#include "joist/launch/job.h"
#include "joist/storage/file_system.h"
#include "joist/transforms/core/assert_that.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/map.h"
#include "joist/transforms/core/window_into.h"

namespace joist {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kPhoto = "tests/cases/images/exif_6.jpg";

PCollection<Row> Fetched(Pipeline& pipeline, const std::vector<std::string>& urls) {
  std::vector<Row> rows;
  rows.reserve(urls.size());
  for (const std::string& url : urls) rows.push_back(Row(Schema({{"url", {}}}), {url}));
  return (pipeline | Create(rows) | FetchImages()).rows;
}

PCollection<std::string> Images(const PCollection<Row>& rows) {
  return rows | Map([](const Row& row) { return row["image"].AsString(); });
}

TEST(ImageStepsTest, EachStepGivesWhatItsKernelGives) {
  const std::string file = storage::ReadFile(kPhoto);
  const image::Pixels pixels = *image::Decode(file);
  const image::Pixels small = image::Resize(pixels, {{20, 10}, image::ResizeMode::kPad});
  Pipeline pipeline;

  const auto fetched = Fetched(pipeline, {kPhoto});
  const auto decoded = (fetched | DecodeImages({.width_field = "w", .height_field = "h"})).rows;
  const auto resized = (decoded | ResizeImages({.size = "20x10", .resize = "pad"})).rows;
  const auto encoded = (resized | EncodeImages({.encode = "png"})).rows;

  AssertThat(Images(fetched)).ContainsInAnyOrder({file});
  AssertThat(Images(decoded)).ContainsInAnyOrder({Encode(pixels, {image::Encoding::kNpy})});
  AssertThat(encoded).ContainsInAnyOrder(
      {Row(encoded.schema(), {kPhoto, Encode(small, {image::Encoding::kPng}), pixels.size.width,
                              pixels.size.height})});
  joist::Run(pipeline);
}

TEST(ImageStepsTest, ResizingAFileGivesThePixelsOfPrepareImages) {
  const image::PrepareOptions options{.resize = {.size = {16, 16}},
                                      .encode = {image::Encoding::kNpy}};
  Pipeline pipeline;
  AssertThat(Images((Fetched(pipeline, {kPhoto}) | ResizeImages({.size = "16"})).rows))
      .ContainsInAnyOrder({image::Prepare(storage::ReadFile(kPhoto), options)->bytes});
  joist::Run(pipeline);
}

TEST(ImageStepsTest, ABadImageFailsTheJobUnlessErrorsAreKept) {
  Pipeline failing;
  Fetched(failing, {kPhoto, "README.md"}) | DecodeImages();
  EXPECT_THAT([&] { joist::Run(failing); }, ThrowsMessage<Error>(HasSubstr("not_an_image")));

  Pipeline keeping;
  const auto errors =
      (Fetched(keeping, {kPhoto, "README.md"}) | DecodeImages({}, {.keep_errors = true})).errors;
  AssertThat(errors | Map([](const Row& row) {
               return row["url"].AsString() + " " + row["error"].AsRow()["cause"].AsString();
             }))
      .ContainsInAnyOrder({"README.md not_an_image"});
  joist::Run(keeping);
}

TEST(ImageStepsTest, MeasureAgreesWithDecodeOnEveryCase) {
  int compared = 0;
  for (const storage::FileInfo& file : storage::Match("tests/cases/images")) {
    const std::string bytes = storage::ReadFile(file.path);
    const auto pixels = image::Decode(bytes);
    if (!pixels) continue;
    EXPECT_EQ(image::Measure(bytes), pixels->size) << file.path;
    ++compared;
  }
  EXPECT_GT(compared, 40);
  EXPECT_EQ(image::Measure("<html>").error().cause, image::kNotAnImage);
}

TEST(PooledRowsTest, EveryRowKeepsItsTimestampWhateverItsBatch) {
  const Schema schema({{"n", {FieldType::kInt64}}});
  std::vector<Row> rows;
  rows.reserve(5000);
  for (int n = 0; n < 5000; ++n) rows.push_back(Row(schema, {n}));
  BatchWork reject_odd = [](std::span<PooledRow> batch) {
    for (auto& [row, fault] : batch) {
      if (row[0].AsInt() % 2 == 1) fault = Rejection{"odd"};
    }
  };
  Pipeline pipeline({.threads = 3});
  const auto stamped = pipeline | Create(rows) |
                       WithTimestamps([](const Row& row) { return Timestamp{row[0].AsInt() / 7}; });
  const RowCollections outputs = ApplyPooled(stamped, {.start = [&] { return reject_odd; },
                                                       .output = schema,
                                                       .keep_errors = true,
                                                       .max_batch = 64});
  for (const auto& [name, output] : outputs) {
    output | Map([name](const Row& row, Context& context) {
      Counter(name).Add(context.timestamp().millis == row[0].AsInt() / 7 ? row[0].AsInt() : 0);
    });
  }

  const Metrics metrics = joist::Run(pipeline);

  EXPECT_EQ(metrics.counter("output"), 2499 * 2500);
  EXPECT_EQ(metrics.counter("errors"), 2500 * 2500);
}

}  // namespace
}  // namespace joist
