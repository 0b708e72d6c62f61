// The parts of a mount that need neither a kernel nor a bucket.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "joist/base/units.h"
#include "joist/mount/disk_cache.h"
#include "joist/mount/memory.h"
#include "joist/mount/sparse_file.h"
#include "joist/mount/tree.h"
#include "tests/storage/scratch_folder.h"

namespace joist::mount {
namespace {

TEST(RangeSetTest, AgreesWithASetOfSingleBytes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  RangeSet set;
  std::string model(200, '.');
  for (int step = 0; step < 3000; ++step) {
    const std::uint64_t begin = random() % 180;
    const Range range = {begin, begin + random() % 20};
    if (random() % 10 == 0) {
      set.RemoveFrom(begin);
      model.replace(begin, 200, 200 - begin, '.');
    } else if (random() % 2 == 0) {
      set.Add(range);
      model.replace(begin, range.size(), range.size(), '#');
    }
    std::string seen(range.size(), '?');
    for (const Range& in : set.Within(range))
      seen.replace(in.begin - begin, in.size(), in.size(), '#');
    for (const Range& gap : set.Gaps(range))
      seen.replace(gap.begin - begin, gap.size(), gap.size(), '.');
    ASSERT_EQ(seen, model.substr(begin, range.size()));
    ASSERT_EQ(set.count(), std::ranges::count(model, '#'));
  }
}

TEST(MemoryTest, MetadataCrowdsOutReadingAheadButNeverAllOfIt) {
  Memory memory(64 * kMiB);
  const auto take_all = [&] {
    std::vector<Buffer> taken;
    while (Buffer buffer = memory.TryTake(kMiB)) taken.push_back(std::move(buffer));
    return taken.size();
  };
  EXPECT_EQ(take_all(), 48);
  memory.CountMetadata(kGiB);
  EXPECT_EQ(take_all(), 16);
  EXPECT_TRUE(memory.Tidy());
  EXPECT_FALSE(memory.Tidy());
  EXPECT_EQ(memory.in_buffers(), 0);
}

TEST(DiskCacheTest, OpensAStoredCacheOfFormat1) {
  const storage::ScratchFolder folder;
  const Settings settings = {.bucket = "bucket", .cache_dir = folder / "cache"};
  std::filesystem::copy("tests/mount/stored_cache", settings.cache_dir,
                        std::filesystem::copy_options::recursive);
  Memory memory(64 * kMiB);
  DiskCache cache(settings, memory);
  Volume volume = {storage::OpenBucket("bucket")};
  Source source = {&volume, "a/b.txt", {.generation = 17, .size = 9, .crc32c = 0xe3069283}};

  const DiskCache::Entry entry = cache.Open(source);

  ASSERT_TRUE(entry);
  std::string text(9, '\0');
  ReadExactly(*entry, 0, text);
  EXPECT_EQ(text, "123456789");
  source.version.generation = 18;
  EXPECT_FALSE(cache.Open(source));
}

class TreeTest : public testing::Test {
 protected:
  bool Sight(const NodePtr& folder, const std::string& name, std::int64_t generation,
             Clock::time_point asked) {
    const Sighting sighting = {name, Version{.generation = generation}};
    return tree_.Merge(folder, {&sighting, 1}, asked);
  }

  Settings settings_;
  Memory memory_{64 * kMiB};
  Volume volume_;
  Tree tree_{settings_, memory_, &volume_};
  NodePtr root_ = tree_.Get(1);
};

TEST_F(TreeTest, AnAnswerDoesNotUndoWhatHappenedAfterItWasAskedFor) {
  const NodePtr removed = tree_.AddFile(root_, "removed", {.generation = 1});
  const Clock::time_point asked = Clock::now() - std::chrono::milliseconds(1);
  tree_.Remove(removed);
  const NodePtr added = tree_.AddFile(root_, "added", {.generation = 2});
  const NodePtr rewritten = tree_.AddFile(root_, "rewritten", {.generation = 4});

  Sight(root_, "removed", 1, asked);
  Sight(root_, "rewritten", 3, asked);
  tree_.EndListing(root_, asked);

  EXPECT_EQ(tree_.Child(root_, "removed"), nullptr);
  EXPECT_EQ(tree_.Child(root_, "added"), added);
  EXPECT_EQ(tree_.Child(root_, "rewritten"), rewritten);
}

TEST_F(TreeTest, AnAnswerAboutAFoldersOldNameIsRefused) {
  const NodePtr folder = tree_.AddFolder(root_, "old", &volume_, /*empty=*/false);
  const Clock::time_point asked = Clock::now() - std::chrono::milliseconds(1);
  tree_.Move(folder, root_, "new", nullptr);
  EXPECT_FALSE(Sight(folder, "file", 1, asked));
  EXPECT_FALSE(tree_.EndListing(folder, asked));
}

TEST_F(TreeTest, WhenFullItForgetsAllThatIsIdleAndNotTheKernels) {
  const std::size_t empty = memory_.metadata();
  for (int i = 0; i < 100; ++i) Sight(root_, std::to_string(i), 1, Clock::now());
  tree_.Describe(tree_.Child(root_, "7"), /*refer=*/true);
  settings_.metadata_bytes = 1000;

  tree_.Trim(Clock::now());
  EXPECT_EQ(tree_.Names(root_).size(), 100);
  tree_.Trim(Clock::now() + std::chrono::minutes(1));

  EXPECT_EQ(tree_.Names(root_), std::vector<std::string>{"7"});
  EXPECT_LT(memory_.metadata(), empty + 500);
  EXPECT_EQ(tree_.FreshChild(root_, "8"), std::nullopt);
}

}  // namespace
}  // namespace joist::mount
