#include "joist/storage/file_system.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <atomic>
#include <functional>
#include <thread>

#include "joist/base/error.h"
#include "tests/storage/scratch_folder.h"

namespace joist::storage {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

std::vector<std::string> NamesUnder(const std::string& root, const std::vector<FileInfo>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileInfo& file : files) names.push_back(file.path.substr(root.size() + 1));
  return names;
}

// Gives the path of an empty folder, which lasts as long as the pointer.
using MakeRoot = std::function<std::shared_ptr<const std::string>()>;

// What every FileSystem promises. Each kind of store instantiates this suite.
class FileSystemTest : public testing::TestWithParam<MakeRoot> {
 protected:
  std::string At(std::string_view name) const { return JoinPath(*root_, name); }
  std::vector<std::string> Matches(std::string_view pattern) const {
    return NamesUnder(*root_, Match(At(pattern)));
  }

  const std::shared_ptr<const std::string> root_ = GetParam()();
  FileSystem& files_ = FileSystemFor(*root_);
};

std::shared_ptr<const std::string> LocalRoot() {
  const auto folder = std::make_shared<ScratchFolder>();
  return {folder, &folder->path()};
}
INSTANTIATE_TEST_SUITE_P(Local, FileSystemTest, testing::Values(LocalRoot));

TEST_P(FileSystemTest, WritesOfAnySizeReadBackInOrder) {
  for (const Durability durability : {Durability::kNone, Durability::kSynced}) {
    std::string expected;
    const auto stream = files_.Create(At("file"), durability);
    for (const std::size_t size : {0, 1, 65'535, 2, 65'536, 5'000'000, 3}) {
      const std::string piece(size, static_cast<char>('a' + size % 23));
      stream->Write(piece);
      expected += piece;
    }
    stream->Close();
    EXPECT_TRUE(ReadFile(At("file")) == expected);
  }
}

TEST_P(FileSystemTest, ReadIsShortOnlyAtTheEnd) {
  Put(At("file"), "0123456789");
  const auto file = files_.Open(At("file"));
  std::string buffer(4, '.');
  EXPECT_EQ(file->size(), 10);
  EXPECT_EQ(file->ReadAt(3, buffer), 4);
  EXPECT_EQ(buffer, "3456");
  EXPECT_EQ(file->ReadAt(8, buffer), 2);
  EXPECT_EQ(file->ReadAt(11, buffer), 0);
}

TEST_P(FileSystemTest, OpeningAMissingFileNamesIt) {
  EXPECT_THAT([&] { files_.Open(At("gone")); }, ThrowsMessage<Error>(HasSubstr(At("gone"))));
}

TEST_P(FileSystemTest, ExactlyOneRacingPublisherWinsAndNoDraftRemains) {
  std::atomic<int> wins = 0;
  std::atomic<int> winner = -1;
  {
    std::vector<std::jthread> threads(4);
    for (int i = 0; i < 4; ++i) {
      threads[i] = std::jthread([&, i] {
        if (!files_.PublishIfAbsent(At("receipt"), std::to_string(i))) return;
        ++wins;
        winner = i;
      });
    }
  }
  EXPECT_EQ(wins, 1);
  EXPECT_EQ(ReadFile(At("receipt")), std::to_string(winner));
  EXPECT_THAT(NamesUnder(*root_, files_.List(*root_)), ElementsAre("receipt"));
}

TEST_P(FileSystemTest, PublishAndRenameReplaceAFile) {
  Put(At("a"), "first");
  files_.Publish(At("a"), "second");
  Put(At("b"), "other");
  files_.Rename(At("a"), At("b"));
  EXPECT_EQ(ReadFile(At("b")), "second");
  EXPECT_FALSE(files_.Stat(At("a")));
}

TEST_P(FileSystemTest, ListIsSortedAndOneLevelDeep) {
  Put(At("b"), "12345");
  Put(At("a/inner"));
  const std::vector<FileInfo> entries = files_.List(*root_);
  ASSERT_THAT(NamesUnder(*root_, entries), ElementsAre("a", "b"));
  EXPECT_TRUE(entries[0].is_folder);
  EXPECT_EQ(entries[1].size, 5);
  EXPECT_THAT(files_.List(At("gone")), IsEmpty());
}

TEST_P(FileSystemTest, RemoveTakesATreeAndMayBeRepeated) {
  Put(At("a/b/c"));
  files_.Remove(At("a"));
  files_.Remove(At("a"));
  EXPECT_FALSE(files_.Stat(At("a/b/c")));
}

TEST_P(FileSystemTest, LockHasOneHolderAtATime) {
  auto lock = files_.TryLock(At("lock"));
  ASSERT_TRUE(lock);
  EXPECT_FALSE(files_.TryLock(At("lock")));
  lock.reset();
  EXPECT_TRUE(files_.TryLock(At("lock")));
}

TEST_P(FileSystemTest, FolderMatchesAllButHiddenAndBookkeepingFiles) {
  for (const char* name : {"d/b", "d/a/x", "d/.hidden", "d/_SUCCESS", "d/_joist/y"}) Put(At(name));
  EXPECT_THAT(Matches("d"), ElementsAre("d/a/x", "d/b"));
}

TEST_P(FileSystemTest, GlobsMatchEachFileOnce) {
  for (const char* name : {"a1.csv", "a2.tsv", "b1.csv", ".c.csv", "d/e/f.csv"}) Put(At(name));
  EXPECT_THAT(Matches("*.csv"), ElementsAre("a1.csv", "b1.csv"));
  EXPECT_THAT(Matches("[b-z]?.*"), ElementsAre("b1.csv"));
  EXPECT_THAT(Matches("{a*,{a,b}1}.{csv,tsv}"), ElementsAre("a1.csv", "a2.tsv", "b1.csv"));
  EXPECT_THAT(Matches("*/e/*"), ElementsAre("d/e/f.csv"));
  EXPECT_THAT(Matches("**/*.csv"), ElementsAre("a1.csv", "b1.csv", "d/e/f.csv"));
  EXPECT_THAT(Matches("d/**"), ElementsAre("d/e/f.csv"));
  EXPECT_THAT(Matches("d/**.csv"), ElementsAre("d/e/f.csv"));
}

TEST_P(FileSystemTest, ExistingNameIsNotReadAsAGlob) {
  for (const char* name : {"a[1].csv", "a1.csv", "run[2]/x"}) Put(At(name));
  EXPECT_THAT(Matches("a[1].csv"), ElementsAre("a[1].csv"));
  EXPECT_THAT(Matches("run[2]/*"), ElementsAre("run[2]/x"));
}

TEST_P(FileSystemTest, NoMatchIsAnErrorUnlessAllowed) {
  EXPECT_THAT([&] { Match(At("*.csv")); }, ThrowsMessage<UsageError>(HasSubstr(At("*.csv"))));
  EXPECT_THAT(Match(At("*.csv"), /*allow_empty=*/true), IsEmpty());
}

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

TEST(PathTest, OnlyTheCanonicalPathResolvesLinks) {
  const ScratchFolder folder;
  Put(folder / "real/inner/a");
  std::filesystem::create_symlink(folder / "real/inner", folder / "link");
  EXPECT_EQ(AbsolutePath(folder / "./link/../new/"), folder / "link/../new");
  EXPECT_EQ(CanonicalPath(folder / "./link/../new/"), folder / "real/new");
}

}  // namespace
}  // namespace joist::storage
