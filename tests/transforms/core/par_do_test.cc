#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "joist/transforms/core/flatten.h"
#include "tests/transforms/core/support.h"

namespace joist {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

TEST(ParDoTest, MapFilterAndFlatMapCompose) {
  Pipeline p;
  const auto result = p | Create({1, 2, 3, 4}) | Filter([](int n) { return n % 2 == 0; }) |
                      FlatMap([](int n) { return std::vector{n, -n}; }) |
                      Map([](const auto& n) { return std::to_string(n); });
  EXPECT_THAT(RunAndGather(result), UnorderedElementsAre("2", "-2", "4", "-4"));
}

struct Lifecycle {
  void Setup() { calls = "setup"; }
  void StartBundle() { calls += " start"; }
  void Process(int, Output<int>&) { calls += " process"; }
  void FinishBundle(Output<int>& out) {
    calls += " finish";
    out(7);
  }
  void Teardown() const { log.Add(calls + " teardown"); }

  Gathered<std::string> log;
  std::string calls;
};

TEST(ParDoTest, CallsTheLifecycleInOrder) {
  Pipeline p({.threads = 1});
  const Lifecycle fn;
  EXPECT_THAT(RunAndGather(p | Create({1, 2}) | ParDo(fn)), ElementsAre(7));
  EXPECT_THAT(*fn.log, ElementsAre("setup start process process finish teardown"));
}

TEST(ParDoTest, EachOutputParameterIsACollection) {
  Pipeline p;
  const auto split = [](int n, Output<int>& even, Context&, Output<std::string>& odd) {
    n % 2 == 0 ? even(n) : odd(std::to_string(n));
  };
  const auto [even, odd] = p | Create({1, 2, 3}) | ParDo(split);
  const auto evens = Gather(even);
  EXPECT_THAT(RunAndGather(odd), UnorderedElementsAre("1", "3"));
  EXPECT_THAT(*evens, ElementsAre(2));
}

TEST(ParDoTest, OnlyTheLastReaderMovesAnElement) {
  Pipeline p;
  const std::string text(100, 'x');
  const auto input = p | Create({text});
  const auto take = [](std::string&& s) { return std::move(s); };
  const auto first = Gather(input | Map(take));
  EXPECT_THAT(RunAndGather(input | Map(take)), ElementsAre(text));
  EXPECT_THAT(*first, ElementsAre(text));
}

TEST(ParDoTest, ElementsNeedNotBeCopyable) {
  Pipeline p;
  const auto result = p | Create({5}) | Map([](int n) { return std::make_unique<int>(n); }) |
                      Map([](std::unique_ptr<int> n) { return *n; });
  EXPECT_THAT(RunAndGather(result), ElementsAre(5));
}

TEST(ParDoTest, ViewsIntoALocalBufferStayValid) {
  Pipeline p;
  const auto views =
      p | Create({"ab"}) | FlatMap([](const std::string& s, Output<std::string_view>& out) {
        std::string buffer = "first";
        out(buffer);
        buffer = "other";
        out(buffer);
        out(std::string_view(s).substr(1));
      });
  EXPECT_THAT(RunAndGather(views), ElementsAre("first", "other", "b"));
}

TEST(ParDoTest, LargeElementsDoNotPileUpInABatch) {
  Pipeline p;
  std::atomic<int> made = 0;
  const auto lead = p | Impulse() | FlatMap([&](const std::string&, Output<std::string>& out) {
                      while (++made <= 20) out(std::string(600'000, 'x'));
                    }) |
                    Map([&, seen = 0](const std::string&) mutable { return made - ++seen; });
  EXPECT_THAT(RunAndGather(lead), AllOf(testing::SizeIs(20), Each(0)));
}

TEST(ParDoTest, AnErrorNamesTheStepTheCauseAndTheElement) {
  Pipeline p;
  p | Create({"1", "two"}) | Map([](const std::string& s) { return s; }) |
      Map([](const std::string& s) { return std::stoi(s); }).Named("Parse");
  EXPECT_THAT(Thrown([&] { joist::Run(p); }),
              AllOf(HasSubstr("step \"Parse\" failed"), HasSubstr("stoi"), HasSubstr("\"two\"")));
}

TEST(ParDoTest, MapWithErrorsSetsFailuresAside) {
  Pipeline p;
  const auto [numbers, failures] =
      p | Create({"1", "two"}) | MapWithErrors([](const std::string& s) { return std::stoi(s); });
  const auto failed = Gather(failures | Reshuffle());
  EXPECT_THAT(RunAndGather(numbers), ElementsAre(1));
  EXPECT_THAT(*failed, ElementsAre(Failure<std::string>{"two", "stoi"}));
}

TEST(ParDoTest, PartitionAndFlattenAreInverse) {
  Pipeline p;
  const auto parts = p | Create(Range(100)) | Partition(3, [](int n) { return n % 3; });
  const auto last = Gather(parts[2] | Map([](int n) { return n % 3; }));
  EXPECT_THAT(RunAndGather(parts | Flatten()), UnorderedElementsAreArray(Range(100)));
  EXPECT_THAT(*last, AllOf(testing::SizeIs(33), Each(2)));
}

TEST(SideInputTest, GivesSingletonsIterablesAndMaps) {
  Pipeline p;
  const auto numbers = p | Create({1, 2});
  const auto names = p | Create<KV<int, std::string>>({{1, "one"}, {2, "two"}});
  const auto fallback = AsSingleton(p | Create(std::vector<std::string>()), "!");
  const auto describe = [](int n, const Iterable<int>& all, const auto& name,
                           const std::string& mark) {
    return name.at(n) + " of " + std::to_string(all.size()) + mark;
  };
  EXPECT_THAT(RunAndGather(numbers | Map(describe, AsIterable(numbers), AsMap(names), fallback)),
              UnorderedElementsAre("one of 2!", "two of 2!"));
}

TEST(SideInputTest, TwoStagesMayReadEachOther) {
  Pipeline p;
  const auto a = p | Create({1});
  const auto b = p | Create({10});
  const auto subtract = [](int n, int other) { return n - other; };
  const auto both =
      std::vector{a | Map(subtract, AsSingleton(b)), b | Map(subtract, AsSingleton(a))};
  EXPECT_THAT(RunAndGather(both | Flatten()), UnorderedElementsAre(-9, 9));
}

TEST(SideInputTest, ASingletonOfTwoElementsIsAnError) {
  Pipeline p;
  p | Create({0}) | Map([](int, int) {}, AsSingleton(p | Create({1, 2})));
  EXPECT_THAT(Thrown([&] { joist::Run(p); }), HasSubstr("has 2 elements"));
}

struct CountTo {
  static OffsetRange InitialRestriction(int end) { return {0, end}; }
  static std::vector<OffsetRange> SplitRestriction(int, OffsetRange range) {
    return range.Split(7);
  }
  // Does three offsets at a time.
  static void Process(int, Tracker<OffsetRange>& tracker, Output<int>& out) {
    const auto [begin, end] = tracker.restriction();
    for (std::int64_t i = begin; tracker.TryClaim(i); ++i) {
      if (i == begin + 3) return tracker.Resume({i, end});
      out(static_cast<int>(i));
    }
  }
};

TEST(SplittableTest, PiecesAndCheckpointsCoverEveryOffsetOnce) {
  Pipeline p;
  EXPECT_THAT(RunAndGather(p | Create({100, 0}) | ParDo(CountTo())),
              UnorderedElementsAreArray(Range(100)));
}

}  // namespace
}  // namespace joist
