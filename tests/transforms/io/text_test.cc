#include <atomic>
#include <optional>

#include "joist/transforms/core/window_into.h"
#include "tests/transforms/io/fixture.h"

#include "joist/base/format.h"

namespace joist {
namespace {

using Lines = std::vector<std::string>;

Lines Numbered(int count) {
  Lines lines;
  for (int i = 0; i < count; ++i) lines.push_back(Formatted("{:0100}", i));
  return lines;
}

std::string Joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

using TextTest = IoTest;

TEST_F(TextTest, LargeFileIsReadInPiecesWithEachLineOnce) {
  const Lines lines = Numbered(40'000);
  Put(folder_ / "in.txt", Joined(lines));
  EXPECT_TRUE(SortedLines(folder_ / "*.txt") == lines);
}

TEST_F(TextTest, PatternThatMatchesNothingIsRefusedAtOnce) {
  EXPECT_THAT([&] { p_ | ReadText(folder_ / "*.txt"); },
              ThrowsMessage<UsageError>(HasSubstr("*.txt")));
}

TEST_F(TextTest, BadLineInALaterPieceFailsTheJobWithItsNumber) {
  Put(folder_ / "in.txt", Joined(Numbered(30'000)) + std::string(500, 'x') + "\n");
  p_ | ReadText(folder_ / "in.txt", {.max_line_bytes = 200});
  EXPECT_THAT([&] { joist::Run(p_); }, ThrowsMessage<Error>(HasSubstr("in.txt:30001")));
}

TEST_F(TextTest, ShardsHaveBeamsNamesEvenWhenEmpty) {
  const auto paths =
      Collect(p_ | Create({"a", "b"}) | WriteText(folder_ / "out/x", {".txt.gz", 3}));
  joist::Run(p_);
  EXPECT_THAT(NamesIn("out"), ElementsAre("x-00000-of-00003.txt.gz", "x-00001-of-00003.txt.gz",
                                          "x-00002-of-00003.txt.gz"));
  EXPECT_EQ(paths->size(), 3);
  EXPECT_TRUE(storage::ReadFile(paths->front()).starts_with("\x1F\x8B"));
  EXPECT_THAT(SortedLines(folder_ / "out"), ElementsAre("a", "b"));
}

TEST_F(TextTest, EmptyCollectionGivesOneEmptyFile) {
  p_ | Create(Lines()) | WriteText(folder_ / "out/x");
  joist::Run(p_);
  EXPECT_THAT(NamesIn("out"), ElementsAre("x-00000-of-00001"));
}

TEST_F(TextTest, RerunRemovesItsOwnStaleFilesAndNoOthers) {
  for (const char* name : {"x-00001-of-00002", ".temp-x-0123456789abcdef/a", "x-00000-of-00001.csv",
                           "x-b-00000-of-00001", "x-notes"}) {
    Put(folder_ / "out/" + name);
  }
  p_ | Create({"a"}) | WriteText(folder_ / "out/x");
  joist::Run(p_);
  EXPECT_THAT(NamesIn("out"), UnorderedElementsAre("x-00000-of-00001", "x-00000-of-00001.csv",
                                                   "x-b-00000-of-00001", "x-notes"));
}

TEST_F(TextTest, RetriedBundleDoublesNothing) {
  const Lines lines = Numbered(40'000);
  Put(folder_ / "in.txt", Joined(lines));
  std::atomic<int> seen = 0;
  p_ | ReadText(folder_ / "in.txt") | Map([&seen](const std::string& line) {
    if (++seen == 30'000) throw Error("once");
    return line;
  }) | WriteText(folder_ / "out/x");
  joist::Run(p_);
  EXPECT_GT(seen, 40'000);
  EXPECT_THAT(NamesIn("out"), testing::Each(testing::StartsWith("x-")));
  EXPECT_TRUE(SortedLines(folder_ / "out") == lines);
}

TEST_F(TextTest, CancelledJobLeavesTheEarlierOutputAndNothingElse) {
  Put(folder_ / "in.txt", Joined(Numbered(40'000)));
  Put(folder_ / "out/x-00000-of-00001", "earlier");
  std::atomic<int> seen = 0;
  std::optional<Job> job;
  p_ | ReadText(folder_ / "in.txt") | Map([&](const std::string& line) {
    if (++seen == 20'000) job->Cancel();
    return line;
  }) | WriteText(folder_ / "out/x");
  EXPECT_THROW(job.emplace(p_).Run(), Cancelled);
  EXPECT_THAT(NamesIn("out"), ElementsAre("x-00000-of-00001"));
  EXPECT_THAT(SortedLines(folder_ / "out"), ElementsAre("earlier"));
}

TEST_F(TextTest, EachWindowGetsItsOwnFiles) {
  Put(folder_ / "out/x-1999-01-01T00:00:00.000Z-1999-01-01T00:01:00.000Z-pane-2-00000-of-00001");
  p_ | Create({"1", "2", "61"}) | WithTimestamps([](const std::string& text) {
    return Timestamp() + Seconds(std::stoi(text));
  }) | WindowInto(FixedWindows(Minutes(1))) |
      WriteText(folder_ / "out/x");
  joist::Run(p_);
  EXPECT_THAT(NamesIn("out"),
              ElementsAre("x-1970-01-01T00:00:00.000Z-1970-01-01T00:01:00.000Z-00000-of-00001",
                          "x-1970-01-01T00:01:00.000Z-1970-01-01T00:02:00.000Z-00000-of-00001"));
  EXPECT_THAT(SortedLines(folder_ / "out/x-*00:00:00*"), ElementsAre("1", "2"));
}

TEST_F(TextTest, FilesThatArriveAreWrittenWhileTheStreamRuns) {
  Put(folder_ / "in/first", "a\n");
  std::optional<Job> job;
  std::atomic<int> written = 0;
  p_ | WatchFiles(folder_ / "in", {.interval = Millis(10)}) | ReadText() |
      WindowInto(FixedWindows(Millis(20))) | WriteText(folder_ / "out/x") |
      ParDo([&](const std::string&) {
        if (++written == 2) return job->Drain();
        Put(folder_ / "in/.second", "b\n");
        storage::FileSystemFor(folder_.path())
            .Rename(folder_ / "in/.second", folder_ / "in/second");
      });
  job.emplace(p_).Run();
  EXPECT_EQ(NamesIn("out").size(), 2);
  EXPECT_THAT(SortedLines(folder_ / "out"), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace joist
