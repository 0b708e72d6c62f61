#include "joist/transforms/dataset/images_job.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <array>

#include "joist/launch/job.h"
#include "joist/model/settings.h"
#include "joist/transforms/dataset/inspect.h"
#include "joist/transforms/dataset/plan_shards.h"
#include "tests/storage/scratch_folder.h"

namespace joist::dataset {
namespace {

enum Fate { kGood, kUnlicensed, kMissing, kMalformed, kFates };

constexpr std::array<const char*, kFates> kLines = {
    R"({"url": "a.png", "license": "free"})", R"({"url": "a.png", "license": "other"})",
    R"({"url": "gone.png", "license": "free"})", R"({"url": )"};

TEST(ImagesJobTest, EveryRowIsAccountedForWhateverTheShardsAndThreads) {
  EXPECT_TRUE(rc::check([] {
    std::vector<int> fates = *rc::gen::resize(
        20, rc::gen::container<std::vector<int>>(rc::gen::resize(100, rc::gen::inRange(0, 4))));
    fates.insert(fates.begin(), *rc::gen::element<int>(kGood, kUnlicensed));
    std::string manifest;
    for (const int fate : fates) manifest += std::string(kLines[fate]) + "\n";
    const storage::ScratchFolder folder;
    storage::Put(folder / "m.jsonl", manifest);
    storage::Put(folder / "a.png", storage::ReadFile("tests/cases/images/plain.png"));
    const ImagesJob job{.manifests = {folder / "m.jsonl"},
                        .output = folder / "out",
                        .dataset = {.shard_rows = *rc::gen::element(2, 5, 100)},
                        .manifest = {.license = {"free"}},
                        .image = {.size = "8"}};

    const Summary summary = *RunImagesJob(job, {.threads = *rc::gen::element(1, 2, 8)},
                                          [](Pipeline& pipeline) { joist::Run(pipeline); });

    const auto count = [&](Fate fate) { return std::ranges::count(fates, fate); };
    RC_ASSERT(summary.read == std::ssize(fates));
    RC_ASSERT(summary.written == count(kGood));
    RC_ASSERT(summary.filtered == count(kUnlicensed));
    RC_ASSERT(summary.rejected == count(kMissing) + count(kMalformed));
    const Inspection found = Inspect(job.output, 2);
    RC_ASSERT(found.problems.empty());
    RC_ASSERT(found.samples == count(kGood));
  }));
}

TEST(ImagesJobTest, OverwritingDeletesNothingUntilARunnerHasStartedThatVeryPipeline) {
  const storage::ScratchFolder folder;
  storage::Put(folder / "m.jsonl", kLines[kGood]);
  storage::Put(folder / "a.png", storage::ReadFile("tests/cases/images/plain.png"));
  ImagesJob job{.manifests = {folder / "m.jsonl"}, .output = folder / "out"};
  RunImagesJob(job, {}, [](Pipeline& pipeline) { joist::Run(pipeline); });
  job.dataset = {.format = "tfrecord", .overwrite = true};

  const auto refuse = [&](Pipeline& pipeline) {
    Registry registry;
    RegisterPlanShards(registry);
    Pipeline other;
    registry.Apply(other, "PlanShards", ConfigFrom(PlanSettings{job.manifests, job.output}));
    joist::Run(other);
    EXPECT_FALSE(HasBegun(job, pipeline));
    throw Cancelled();
  };
  EXPECT_THROW(RunImagesJob(job, {}, refuse), Cancelled);
  const Inspection kept = Inspect(job.output, 1);
  EXPECT_EQ(kept.format, "avro");
  EXPECT_TRUE(kept.problems.empty());

  RunImagesJob(job, {}, [&](Pipeline& pipeline) {
    joist::Run(pipeline);
    EXPECT_TRUE(HasBegun(job, pipeline));
  });
  EXPECT_EQ(Inspect(job.output, 1).format, "tfrecord");
}

}  // namespace
}  // namespace joist::dataset
