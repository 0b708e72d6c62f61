#include "joist/storage/file_system.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "joist/base/error.h"
#include "tests/storage/file_system_suite.h"
#include "tests/storage/scratch_folder.h"

namespace joist::storage {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::shared_ptr<const std::string> LocalRoot() {
  const auto folder = std::make_shared<ScratchFolder>();
  return {folder, &folder->path()};
}
INSTANTIATE_TEST_SUITE_P(Local, FileSystemTest, testing::Values(LocalRoot));

TEST(LocalFileSystemTest, PipeIsRefusedWithoutWaitingForAWriter) {
  const ScratchFolder folder;
  const std::string pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT([&] { Match(pipe); }, ThrowsMessage<UsageError>(HasSubstr("is a pipe")));
  EXPECT_THAT([&] { ReadFile(pipe); }, ThrowsMessage<UsageError>(HasSubstr("is a pipe")));
}

TEST(LocalFileSystemTest, CircleOfLinksYieldsEachFileOnce) {
  const ScratchFolder folder;
  Put(folder / "d/a");
  std::filesystem::create_symlink(folder.path(), folder / "d/up");
  EXPECT_THAT(NamesUnder(folder.path(), Match(folder.path())), ElementsAre("d/a"));
  EXPECT_THAT(NamesUnder(folder.path(), Match(folder / "**/a")), ElementsAre("d/a"));
}

TEST(LocalFileSystemTest, FullDiskIsReported) {
  const auto stream = FileSystemFor("/dev/full").Create("/dev/full", Durability::kNone);
  stream->Write("x");
  EXPECT_THAT([&] { stream->Close(); }, ThrowsMessage<Error>(HasSubstr("free some space")));
}

TEST(FileSystemForTest, UnknownSchemeIsNamed) {
  EXPECT_THAT([] { Match("s3://bucket/a"); }, ThrowsMessage<UsageError>(HasSubstr("s3:// paths")));
}

TEST(PathTest, SplitsAndJoins) {
  EXPECT_EQ(JoinPath("a/", "b"), "a/b");
  EXPECT_EQ(JoinPath("", "b"), "b");
  EXPECT_EQ(ParentPath("a/b/"), "a");
  EXPECT_EQ(ParentPath("a"), ".");
  EXPECT_EQ(ParentPath("/a"), "/");
  EXPECT_EQ(ParentPath("gs://bucket/a"), "gs://bucket");
  EXPECT_EQ(BaseName("a/b/"), "b");
  EXPECT_EQ(Scheme("gs://bucket"), "gs");
  EXPECT_EQ(Scheme("a/b://c"), "");
}

TEST(PathTest, BucketPathsNeverClimbOutOfTheirBucket) {
  EXPECT_EQ(CanonicalPath("GS://bucket/a/./b/../c//d/"), "gs://bucket/a/c//d");
  EXPECT_EQ(CanonicalPath("gs://bucket/../../other/a"), "gs://bucket/other/a");
  EXPECT_EQ(CanonicalPath("gs://bucket/"), "gs://bucket");
  EXPECT_EQ(ParentPath("gs://bucket/"), "gs://bucket");
}

TEST(FileSystemForTest, BadBucketNameIsRefusedBeforeAnyRequest) {
  for (const char* path : {"gs://", "gs:///a", "gs://Upper/a", "gs://a?b/c", "gs://../a"}) {
    EXPECT_THAT([&] { ReadFile(path); }, ThrowsMessage<UsageError>(HasSubstr("name of a bucket")));
  }
}

TEST(PathTest, OnlyTheCanonicalPathResolvesLinks) {
  const ScratchFolder folder;
  Put(folder / "real/inner/a");
  std::filesystem::create_symlink(folder / "real/inner", folder / "link");
  EXPECT_EQ(AbsolutePath(folder / "./link/../new/"), folder / "link/../new");
  EXPECT_EQ(CanonicalPath(folder / "./link/../new/"), folder / "real/new");
}

}  // namespace
}  // namespace joist::storage
