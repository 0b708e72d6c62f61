#include "joist/transforms/image/prepare_images.h"

#include <gtest/gtest.h>

#include "joist/image/image.h"
#include "joist/launch/job.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/map.h"

namespace joist {
namespace {

// Runs 30 rows, a few at a time, and counts them by image width or by cause.
Metrics Prepare(const std::vector<std::string>& urls) {
  const Schema schema({{"link", {FieldType::kString}}});
  std::vector<Row> rows;
  rows.reserve(30);
  for (std::size_t i = 0; i < 30; ++i) rows.push_back(Row(schema, {urls[i % urls.size()]}));
  Registry registry;
  RegisterPrepareImages(registry);
  Pipeline pipeline;
  const RowCollections outputs =
      registry.Apply(pipeline, "PrepareImages",
                     MakeConfig({{"url_field", "link"}, {"size", "12x8"}, {"rows_at_once", 7}}),
                     {{"input", pipeline | Create(rows)}});
  outputs.at("output") | Map([](const Row& row) {
    Counter(std::to_string(image::Decode(row["image"].AsString())->size.width)).Add();
    return true;
  });
  outputs.at("errors") | Map([](const Row& row) {
    Counter(row["link"].AsString() + ": " + row["error"].AsRow()["cause"].AsString()).Add();
    return true;
  });
  return joist::Run(pipeline);
}

TEST(PrepareImagesTest, FailedRowsGoToTheErrorOutputWithTheirCause) {
  const Metrics metrics = Prepare({"tests/cases/images/plain.png", "README.md", ""});

  EXPECT_EQ(metrics.counter("12"), 10);
  EXPECT_EQ(metrics.counter("README.md: not_an_image"), 10);
  EXPECT_EQ(metrics.counter(": missing_url"), 10);
}

TEST(PrepareImagesTest, OnlyTheWorkingFolderIsOpenByDefault) {
  EXPECT_EQ(Prepare({"../a.png"}).counter("../a.png: outside_image_root"), 30);
}

}  // namespace
}  // namespace joist
