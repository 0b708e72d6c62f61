#include "joist/transforms/dataset/shard_attempt.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/storage/scratch_folder.h"

namespace joist::dataset {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;

class ShardAttemptTest : public testing::Test {
 protected:
  ShardAttemptTest() { files_.MakeFolders(layout_.journal()); }

  // An attempt at shard 0 that has taken one sample and one reject.
  std::unique_ptr<ShardAttempt> Attempt(const char* image) {
    const ShardFormat format{.samples = SampleSchema({}, Format::kAvro)};
    auto attempt = std::make_unique<ShardAttempt>(layout_, format, ShardPlan{.rows = 2}, 0);
    Row sample(format.samples, {"id", "url", "caption", image});
    attempt->Write(1, sample);
    attempt->Reject({.row = 2, .cause = image});
    return attempt;
  }

  std::vector<std::string> Journal() {
    std::vector<std::string> names;
    for (const auto& file : files_.List(layout_.journal())) names.push_back(file.path);
    return names;
  }

  storage::ScratchFolder folder_;
  Layout layout_{folder_.path()};
  storage::FileSystem& files_ = storage::FileSystemFor(folder_.path());
};

TEST_F(ShardAttemptTest, TheFirstToCommitWinsAndTheOtherLeavesNothing) {
  auto slow = Attempt("slow");
  Attempt("quick")->Commit();
  slow->Commit();
  slow.reset();

  EXPECT_THAT(storage::ReadFile(folder_ / "part-00000.avro"), HasSubstr("quick"));
  EXPECT_EQ(ReadReceipts(layout_).at(0).rejected, (Tally{{"quick", 1}}));
  EXPECT_THAT(Journal(), ElementsAre(EndsWith(".rejects"), EndsWith(".receipt")));
}

TEST_F(ShardAttemptTest, AnAbandonedAttemptLeavesNothing) {
  Attempt("abandoned").reset();

  EXPECT_FALSE(files_.Stat(folder_ / "part-00000.avro"));
  EXPECT_THAT(Journal(), IsEmpty());
}

}  // namespace
}  // namespace joist::dataset
