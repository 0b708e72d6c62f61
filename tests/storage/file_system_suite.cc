#include "tests/storage/file_system_suite.h"

#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <thread>

#include "joist/base/error.h"
#include "joist/storage/folder_writer.h"
#include "joist/storage/parallel.h"
#include "tests/storage/scratch_folder.h"

namespace joist::storage {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

TEST_P(FileSystemTest, WritesOfAnySizeReadBackInOrder) {
  for (const Durability durability : {Durability::kNone, Durability::kSynced}) {
    std::string expected;
    const auto stream = files_.Create(At("file"), durability);
    for (const std::size_t size : {0, 1, 65'535, 2, 65'536, 9'000'000, 3}) {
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

TEST_P(FileSystemTest, EmptyFileIsAFile) {
  Put(At("empty"), "");
  std::string buffer(4, '.');
  EXPECT_EQ(files_.Open(At("empty"))->ReadAt(0, buffer), 0);
  EXPECT_EQ(ReadFile(At("empty")), "");
  EXPECT_FALSE(files_.Stat(At("empty")).value().is_folder);
}

TEST_P(FileSystemTest, ReadsAnywhereFromManyThreadsGiveTheFilesBytes) {
  std::string bytes;
  for (int i = 0; bytes.size() < 3'500'000; ++i) bytes += std::to_string(i);
  Put(At("file"), bytes);
  const auto file = files_.Open(At("file"));
  InParallel(40, 4, [&](std::size_t seed) {
    std::mt19937 random(seed);
    const std::size_t offset = random() % bytes.size();
    std::string buffer(random() % (seed % 2 == 0 ? 100 : 2'500'000), '\0');
    if (seed % 5 == 0) file->Expect(offset, std::min(offset + buffer.size(), bytes.size()));
    const std::string expected = bytes.substr(offset, buffer.size());
    buffer.resize(file->ReadAt(offset, buffer));
    EXPECT_TRUE(buffer == expected) << seed;
  });
}

TEST_P(FileSystemTest, FolderIsKnownByWhatItHoldsAndNotByASimilarName) {
  Put(At("ab/c"));
  EXPECT_TRUE(files_.Stat(At("ab")).value().is_folder);
  EXPECT_TRUE(files_.Stat(At("ab/")).value().is_folder);
  EXPECT_FALSE(files_.Stat(At("a")));
  files_.Remove(At("a"));
  EXPECT_EQ(ReadFile(At("ab/../ab/./c")), "x");
}

TEST_P(FileSystemTest, RenameTakesAFolderWithAllInIt) {
  FolderWriter writer(At("from"));
  for (const char* name : {"a", "b", "c"}) writer.Put(name, name);
  writer.Finish();
  Put(At("from/d/e"));
  files_.Rename(At("from"), At("to"));
  EXPECT_THAT(Matches(""), ElementsAre("to/a", "to/b", "to/c", "to/d/e"));
  EXPECT_THROW(files_.Rename(At("from"), At("to")), Error);
}

TEST_P(FileSystemTest, ListMayBeNarrowedToAStem) {
  for (const char* name : {"a", "b-1", "b-2/x", "c"}) Put(At(name));
  EXPECT_THAT(NamesUnder(*root_, files_.ListStartingWith(*root_, "b")), ElementsAre("b-1", "b-2"));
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

}  // namespace
}  // namespace joist::storage
