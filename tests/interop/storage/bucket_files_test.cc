#include <thread>

#include "joist/base/units.h"
#include "joist/storage/bucket_memory.h"
#include "joist/storage/gcs/location.h"
#include "tests/interop/storage/emulated.h"
#include "tests/storage/file_system_suite.h"
#include "tests/storage/scratch_folder.h"

namespace joist::storage {
namespace {

using enum BucketError::Kind;
using ::testing::ElementsAre;

std::shared_ptr<const std::string> TopOfBucket() {
  return std::make_shared<std::string>("gs://" + NewBucket());
}

// Tiny pages, with empty ones between them, and the first reply to each kind of change is lost.
std::shared_ptr<const std::string> FolderInUnrulyBucket() {
  auto root = std::make_shared<std::string>("gs://" + NewBucket() + "/a folder");
  Order("/_/configure", R"({"page_size":2,"empty_pages":true})");
  for (const char* op : {"insert", "chunk", "move", "delete"}) {
    Inject({.action = "lose_reply", .ops = op});
  }
  Inject({.action = "cut", .ops = "read", .after = 2});
  return root;
}

INSTANTIATE_TEST_SUITE_P(Bucket, FileSystemTest,
                         testing::Values(TopOfBucket, FolderInUnrulyBucket));

class BucketFilesTest : public testing::Test {
 protected:
  std::string At(std::string_view name) const { return JoinPath(*root_, name); }

  static std::string ReadInSteps(const InputFile& file, std::uint64_t begin, std::uint64_t end) {
    std::string all;
    std::string step(128 * kKiB, '\0');
    for (std::uint64_t at = begin; at < end; at += step.size()) {
      all.append(step, 0, file.ReadAt(at, step));
    }
    return all;
  }

  const std::shared_ptr<const std::string> root_ = TopOfBucket();
  FileSystem& files_ = FileSystemFor(*root_);
  Bucket& bucket_ = gcs::Location::Of(*root_).bucket;
};

TEST_F(BucketFilesTest, ReadingInOrderFetchesSideBySideAndEachByteOnce) {
  const std::string bytes = Noise(12 * kMiB + 1);
  bucket_.Put("a", bytes, {});
  Order("/_/configure", R"({"delay":0.1})");
  ResetCounters();
  EXPECT_TRUE(ReadInSteps(*files_.Open(At("a")), 0, bytes.size()) == bytes);
  EXPECT_NEAR(Counted("bytes_sent"), bytes.size(), kKiB);  // And the checksum.
  EXPECT_GE(Counted("most_at_once"), 2);
}

TEST_F(BucketFilesTest, ScatteredOrBoundedReadsFetchLittleElse) {
  bucket_.Put("a", Noise(24 * kMiB), {});
  const GenerationPin pin(files_.Stat(At("a")).value());
  const auto file = files_.Open(At("a"));
  ResetCounters();
  for (const std::uint64_t at : {20 * kMiB, 12 * kMiB, 16 * kMiB}) ReadInSteps(*file, at, at + 1);
  EXPECT_EQ(Counted("read"), 3);
  file->Expect(kMiB, 7 * kMiB - 1);
  ReadInSteps(*file, kMiB, 7 * kMiB);
  EXPECT_EQ(Counted("read"), 3 + 6);
}

TEST_F(BucketFilesTest, ReplacedObjectFailsItsReadersAndLaterPieces) {
  bucket_.Put("a", Noise(3 * kMiB), {});
  const FileInfo listed = Match(At("*")).at(0);
  const auto file = files_.Open(At("a"));
  bucket_.Put("a", Noise(3 * kMiB, 2), {});
  EXPECT_THAT([&] { ReadInSteps(*file, 0, 3 * kMiB); }, Fails(kChanged));
  const GenerationPin pin(listed);
  EXPECT_THAT([&] { ReadInSteps(*files_.Open(At("a")), 2 * kMiB, 3 * kMiB); }, Fails(kChanged));
}

TEST_F(BucketFilesTest, DamageIsCaughtWhenPiecesAreReadApart) {
  bucket_.Put("a", Noise(4 * kMiB), {});
  Inject({.action = "corrupt", .ops = "read", .skip = 1});
  const auto read_both = [&] {
    ReadInSteps(*files_.Open(At("a")), 2 * kMiB, 4 * kMiB);
    ReadInSteps(*files_.Open(At("a")), 0, 2 * kMiB);
  };
  EXPECT_THAT(read_both, Fails(kDamaged));
}

TEST_F(BucketFilesTest, StreamThatFailsOrIsDroppedPublishesNothing) {
  files_.Publish(At("a"), "old");
  files_.Create(At("a"), Durability::kNone)->Write(Noise(9 * kMiB));
  Inject({.ops = "chunk", .status = 403});
  const auto failing = files_.Create(At("a"), Durability::kNone);
  failing->Write(Noise(9 * kMiB));
  EXPECT_THAT([&] { failing->Close(); }, Fails(kDenied));
  EXPECT_THAT([&] { failing->Close(); }, Fails(kDenied));
  EXPECT_EQ(ReadFile(At("a")), "old");
}

TEST_F(BucketFilesTest, FilesTakeMoreThanTheyNeedOnlyWhileMemoryHasRoom) {
  const std::string bytes = Noise(10 * kMiB + 1);
  Order("/_/configure", R"({"delay":0.01})");
  {
    const ByteLease others = TakeBucketMemory(BucketMemoryLimit());
    Put(At("a"), bytes);
    EXPECT_EQ(Counted("chunk"), 11);
    EXPECT_TRUE(ReadInSteps(*files_.Open(At("a")), 0, bytes.size()) == bytes);
    EXPECT_EQ(Counted("read"), 11);
    EXPECT_LE(Counted("most_at_once"), 2);  // The proxy may not have seen the last one end.
  }
  ResetCounters();
  Put(At("b"), bytes);
  EXPECT_LE(Counted("chunk"), 3);
}

TEST_F(BucketFilesTest, MarkersAndUnreachableNamesAreNotFiles) {
  for (const char* name : {"d/", "d/a", "d/empty/", "d//x", "d/./y", "d/../z"}) {
    bucket_.Put(name, "", {});
  }
  EXPECT_THAT(NamesUnder(*root_, Match(At("d"))), ElementsAre("d/a"));
  EXPECT_TRUE(files_.Stat(At("d/empty")).value().is_folder);
}

TEST_F(BucketFilesTest, OneListingAnswersForEveryMatch) {
  for (int i = 0; i < 30; ++i) Put(At(Formatted("d/{}.csv", i)));
  ResetCounters();
  EXPECT_EQ(Match(At("d/*.csv")).size(), 30);
  EXPECT_EQ(Counted("stat") + Counted("list"), 3);  // Two ask whether that is a name after all.
}

TEST_F(BucketFilesTest, RemovingAFileSparesAFolderOfTheSameName) {
  for (const char* name : {"a", "a/b"}) Put(At(name));
  files_.Remove(At("a"));
  EXPECT_THAT(NamesUnder(*root_, Match(*root_)), ElementsAre("a/b"));
}

TEST_F(BucketFilesTest, RemovingAFolderSparesNamesThatStartAsItsDoes) {
  for (const char* name : {"a.txt", "a-b/c", "a/", "a/b", "a0"}) bucket_.Put(name, "", {});
  files_.Remove(At("a"));
  EXPECT_THAT(NamesUnder(*root_, Match(*root_)), ElementsAre("a-b/c", "a.txt", "a0"));
  EXPECT_FALSE(files_.Stat(At("a")));
}

TEST_F(BucketFilesTest, InterruptedFolderRenameKeepsItsLastFileBackAndCanBeFinished) {
  for (const char* name : {"from/1", "from/2", "from/index"}) Put(At(name));
  Inject({.ops = "move", .status = 403, .skip = 1});
  EXPECT_THAT([&] { files_.Rename(At("from"), At("to")); }, Fails(kDenied));
  EXPECT_FALSE(files_.Stat(At("to/index")));
  files_.Rename(At("from"), At("to"));
  EXPECT_THAT(NamesUnder(*root_, Match(*root_)), ElementsAre("to/1", "to/2", "to/index"));
}

TEST_F(BucketFilesTest, LockOfAnotherMachineIsTakenOnlyOnceItsRenewalsStop) {
  const auto renew = [&](const char* term) {
    bucket_.Put("lock", "",
                {.metadata = {{"joist_lease_seconds", term}, {"joist_lease_space", "elsewhere"}}});
  };
  {
    renew("60");
    const std::jthread holder([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) renew("60");
    });
    EXPECT_FALSE(files_.TryLock(At("lock")));
  }
  renew("1");
  EXPECT_TRUE(files_.TryLock(At("lock")));
  EXPECT_FALSE(files_.Stat(At("lock")));
}

TEST_F(BucketFilesTest, HolderThatLostItsLockChangesNothingMore) {
  auto lock = files_.TryLock(At("lock"));
  const Object taken = bucket_.Put("lock", "", {});
  ResetCounters();
  while (Counted("stat") == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_THAT([&] { files_.Publish(At("a"), "x"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("lost its lock")));
  lock.reset();
  EXPECT_EQ(bucket_.Stat("lock").value().generation, taken.generation);
}

}  // namespace
}  // namespace joist::storage
