// The samples of docs/formats.md.

#include <algorithm>
#include <filesystem>

#include "joist/transforms/core/core.h"
#include "tests/transforms/io/fixture.h"

#include "formats.inc"

namespace joist {
namespace {

class FormatsPageTest : public IoTest {
 protected:
  FormatsPageTest() { std::filesystem::current_path(folder_.path()); }
  ~FormatsPageTest() override { std::filesystem::current_path(started_in_); }

  std::filesystem::path started_in_ = std::filesystem::current_path();
};

TEST_F(FormatsPageTest, TheFirstSampleConvertsSalesAndKeepsBadRecords) {
  Put("sales/a.jsonl.gz", "{\"user\": \"ann\", \"price\": 2}\n{\"user\"\n");
  FormatsSample1(p_);
  joist::Run(p_);

  EXPECT_THAT(SortedLines("out/bad-*"), ElementsAre(HasSubstr("malformed")));
  Pipeline again(Options());
  AssertThat(again | ReadParquet<Sale>("out/sales-*") |
             Map([](const Sale& sale) { return sale.user; }))
      .ContainsInAnyOrder({"ann"});
  joist::Run(again);
}

TEST_F(FormatsPageTest, TheSecondSampleBuildsAStream) {
  std::filesystem::create_directory("incoming");
  FormatsSample2(p_);
  EXPECT_TRUE(std::ranges::any_of(p_.graph().steps, &Step::unbounded));
}

}  // namespace
}  // namespace joist
