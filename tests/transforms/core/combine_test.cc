#include <cmath>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "joist/transforms/core/core.h"
#include "tests/transforms/core/support.h"

namespace joist {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

using Count = KV<std::string, std::int64_t>;

TEST(CombineTest, CountsKeysOfEveryLengthThatDifferInOneByte) {
  std::vector<std::string> words;
  std::vector<Count> expected;
  for (std::size_t length = 0; length <= 40; ++length) {
    for (std::size_t changed = 0; changed <= length; ++changed) {
      std::string word(length, '\0');
      if (changed < length) word[changed] = 'x';
      words.insert(words.end(), 2, word);
      expected.push_back({word, 2});
    }
  }
  Pipeline p;
  AssertThat(p | Create(words) | CountPerElement()).ContainsInAnyOrder(expected);
  EXPECT_NO_THROW(joist::Run(p));
}

TEST(CombineTest, TheReadyMadeCombinersGiveTheirResults) {
  Pipeline p;
  const auto numbers = p | Create({3, 1, 4, 1, 5});
  const auto mean = Gather(numbers | CombineGlobally(MeanFn()));
  const auto least = Gather(numbers | CombineGlobally(MinFn()));
  const auto greatest = Gather(numbers | CombineGlobally(MaxFn()));
  const auto top = Gather(numbers | CombineGlobally(TopFn{3}));
  EXPECT_THAT(RunAndGather(numbers | Distinct()), UnorderedElementsAre(1, 3, 4, 5));
  EXPECT_THAT(*mean, ElementsAre(2.8));
  EXPECT_THAT(*least, ElementsAre(1));
  EXPECT_THAT(*greatest, ElementsAre(5));
  EXPECT_THAT(*top, ElementsAre(ElementsAre(5, 4, 3)));
}

TEST(CombineTest, NoInputGivesTheIdentityIfThereIsOne) {
  Pipeline p;
  const auto nothing = p | Create(std::vector<int>());
  const auto least = Gather(nothing | CombineGlobally(MinFn()));
  EXPECT_THAT(RunAndGather(nothing | SumGlobally()), ElementsAre(0));
  EXPECT_THAT(*least, ElementsAre());
}

TEST(CombineTest, ASumThatOverflowsIsAnError) {
  Pipeline p;
  p | Create({std::numeric_limits<std::int64_t>::max(), std::int64_t{1}}) | SumGlobally();
  EXPECT_THAT(Thrown([&] { joist::Run(p); }), HasSubstr("does not fit in 64 bits"));
}

TEST(CombineTest, ASampleIsDistinctElementsFromAllOverTheInput) {
  Pipeline p;
  const std::vector<int> sample =
      RunAndGather(p | Create(Range(1000)) | CombineGlobally(SampleFn{100})).at(0);
  const std::set<int> distinct(sample.begin(), sample.end());
  EXPECT_EQ(distinct.size(), 100);
  EXPECT_LT(*distinct.begin(), 300);  // Each fails by chance once in 10^15 runs.
  EXPECT_GT(*distinct.rbegin(), 700);
}

TEST(BatchElementsTest, BatchesAreBoundedAndLoseNothing) {
  Pipeline p({.threads = 1});
  const auto batches = p | Create(Range(7)) | BatchElements({.elements = 3});
  EXPECT_THAT(RunAndGather(batches),
              ElementsAre(ElementsAre(0, 1, 2), ElementsAre(3, 4, 5), ElementsAre(6)));
}

TEST(AssertThatTest, AFailureListsWhatIsMissingAndUnexpected) {
  Pipeline p;
  AssertThat(p | Create({"a", "b", "b"})).ContainsInAnyOrder({"a", "b", "c"});
  EXPECT_THAT(Thrown([&] { joist::Run(p); }), HasSubstr(R"(missing: "c"; unexpected: "b")"));
}

TEST(AssertThatTest, AnEmptyCollectionIsCheckedToo) {
  Pipeline p;
  AssertThat(p | Create(std::vector<std::string>())).Satisfies([](auto& all) {
    return !all.empty();
  });
  EXPECT_THAT(Thrown([&] { joist::Run(p); }), HasSubstr("does not hold for []"));
}

}  // namespace
}  // namespace joist
