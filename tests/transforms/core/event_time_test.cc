#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "joist/transforms/core/core.h"
#include "tests/transforms/core/support.h"

namespace joist {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Stream = TestStream<int>;
using Keyed = KV<int, int>;

PCollection<Keyed> OneKey(const PCollection<int>& numbers) {
  return numbers | WithKeys([](int) { return 0; });
}

// Such as "[0,10) early#0 3": the window, the pane and its sum.
PCollection<std::string> SumPanes(const PCollection<int>& numbers) {
  return OneKey(numbers) | SumPerKey() | Map([](const auto& sum, Context& c) {
           constexpr std::array kTimings = {"early", "on-time", "late"};
           const std::string window = c.window().is_global()
                                          ? "global"
                                          : "[" + std::to_string(c.window().start.millis) + "," +
                                                std::to_string(c.window().end.millis) + ")";
           return window + " " + kTimings.at(c.pane().timing) + "#" +
                  std::to_string(c.pane().index) + (c.pane().is_last ? " last " : " ") +
                  std::to_string(sum.value);
         });
}

TEST(TriggerTest, EarlyOnTimeAndLatePanesAccumulate) {
  Pipeline p;
  const auto stream = Stream()
                          .Add({1}, 1)
                          .AdvanceProcessingTime(Seconds(5))
                          .Add({2}, 2)
                          .AdvanceWatermarkTo({10})
                          .Add({3}, 4)
                          .AdvanceWatermarkTo({15})
                          .Add({4}, 8);
  const Trigger trigger = AfterWatermark()
                              .WithEarlyFirings(AfterProcessingTime(Seconds(5)))
                              .WithLateFirings(AfterCount(1));
  const auto panes = Gather(SumPanes(
      p | stream |
      WindowInto(FixedWindows(Millis(10)), {trigger, Accumulation::kAccumulating, Millis(5)})));
  EXPECT_EQ(joist::Run(p).counter("dropped_late_elements"), 1);
  EXPECT_THAT(*panes, ElementsAre("[0,10) early#0 1", "[0,10) on-time#1 3", "[0,10) late#2 7"));
}

TEST(TriggerTest, ACountSeesElementsNotPartialSumsAndTheRestComeAtTheEnd) {
  Pipeline p;
  const auto stream = Stream().Add({{{1}, 1}, {{1}, 2}}).Add({1}, 4);
  EXPECT_THAT(
      RunAndGather(SumPanes(p | stream | WindowInto(GlobalWindows(), {Repeatedly(AfterCount(2))}))),
      ElementsAre("global early#0 3", "global on-time#1 last 4"));
}

TEST(TriggerTest, ALateElementJoinsTwoSessions) {
  Pipeline p;
  const auto stream = Stream().Add({0}, 1).Add({15}, 2).AdvanceWatermarkTo({12}).Add({8}, 4);
  const Triggering triggering{.accumulation = Accumulation::kAccumulating,
                              .allowed_lateness = Millis(100)};
  EXPECT_THAT(RunAndGather(SumPanes(p | stream | WindowInto(Sessions(Millis(10)), triggering))),
              ElementsAre("[0,10) on-time#0 1", "[0,25) on-time#0 last 7"));
}

TEST(TriggerTest, AnElementThatWaitsForItsTriggerIsNotLateDownstream) {
  Pipeline p;
  const auto stream = Stream().Add({1}, 1).AdvanceWatermarkTo({50});
  const Triggering pairs{.trigger = Repeatedly(AfterCount(2)), .allowed_lateness = Millis(100)};
  const auto sums = OneKey(p | stream | WindowInto(FixedWindows(Millis(10)), pairs)) | SumPerKey() |
                    Map([](const auto& sum) { return static_cast<int>(sum.value); });
  EXPECT_THAT(RunAndGather(SumPanes(sums | WindowInto(FixedWindows(Millis(20))))),
              ElementsAre("[0,20) on-time#0 last 1"));
}

TEST(TriggerTest, BufferedValuesSpillButTooManyOpenWindowsAreRefused) {
  const auto run = [](int keys) {
    Pipeline p({.memory_limit = 1 << 20});
    const auto fill = [keys](int, Output<KV<int, std::string>>& out) {
      for (int i = 0; i < 20'000; ++i) out({i % keys, std::string(100, 'x')});
    };
    const auto sizes =
        Gather(p | Stream().Add({1}, 0) | FlatMap(fill) | WindowInto(FixedWindows(Millis(10))) |
               GroupByKey() | Map([](const auto& group) { return group.value.ToVector().size(); }));
    joist::Run(p);
    return *sizes;
  };
  EXPECT_THAT(run(2), ElementsAre(10'000, 10'000));
  EXPECT_THAT(Thrown([&] { run(20'000); }), HasSubstr("raise --memory-limit"));
}

TEST(TriggerTest, WhatWouldLoseDataOrNeverFireIsRefused) {
  Pipeline p;
  const auto numbers = p | Stream();
  EXPECT_THAT(Thrown<UsageError>([&] { numbers | WindowInto(GlobalWindows(), {AfterCount(2)}); }),
              HasSubstr("Repeatedly()"));
  EXPECT_THAT(Thrown<UsageError>([&] { SumPanes(numbers); }), HasSubstr("would wait forever"));
}

TEST(WindowTest, AnElementWithNoTimestampIsAnError) {
  Pipeline p;
  p | Create({1}) | WindowInto(FixedWindows(Millis(10)));
  EXPECT_THAT(Thrown<UsageError>([&] { joist::Run(p); }), HasSubstr("WithTimestamps"));
}

TEST(WindowTest, AMainElementWaitsForItsWindowOfTheSideInput) {
  Pipeline p;
  const auto stream =
      Stream().Add({1}, 1).Add({11}, 10).Add({2}, 2).AdvanceWatermarkTo({10}).Add({12}, 20);
  const auto numbers = p | stream | WindowInto(FixedWindows(Millis(10)));
  const auto shares =
      numbers | Map([](int n, std::int64_t sum) { return Keyed{n, static_cast<int>(sum)}; },
                    AsSingleton(numbers | SumGlobally()));
  AssertThat(shares).InWindow({{0}, {10}}).ContainsInAnyOrder({{1, 3}, {2, 3}});
  AssertThat(shares).InWindow({{10}, {20}}).ContainsInAnyOrder({{10, 30}, {20, 30}});
  EXPECT_NO_THROW(joist::Run(p));
}

// Buffers values, and says what made it emit them.
struct Buffer {
  static void Process(const Keyed& kv, State& state, Context& context, Output<std::string>&) {
    state.Bag<int>("values").Add(kv.value);
    state.Combining("count", CountFn()).Add(kv.value);
    if (kv.value == 1) state.SetTimer("event", context.timestamp() + Millis(3));
    if (kv.value == 3) state.SetProcessingTimer("clock", Seconds(1));
    if (kv.value == 5) state.SetTimer("cleared", context.timestamp());
    if (kv.value == 6) state.ClearTimer("cleared");
  }
  void OnTimer(int, const Timer& timer, State& state, Output<std::string>& out) const {
    auto values = state.Bag<int>("values");
    out(timer.tag + " " + Describe(values.Read()));
    values.Clear();
    if (failures && --*failures % 2 == 0) throw Error("after changing state");
  }
  static void OnWindowExpiration(int, State& state, Output<std::string>& out) {
    out("expired " + Describe(state.Bag<int>("values").Read()) + " of " +
        std::to_string(state.Combining("count", CountFn()).Read()));
  }

  std::shared_ptr<int> failures;
};

std::vector<std::string> RunBuffer(const Buffer& fn) {
  Pipeline p;
  const auto stream = Stream()
                          .Add({1}, 1)
                          .AdvanceWatermarkTo({4})
                          .Add({4}, 2)
                          .AdvanceWatermarkTo({5})
                          .Add({5}, 3)
                          .AdvanceProcessingTime(Seconds(1))
                          .Add({{{6}, 5}, {{6}, 6}, {{12}, 7}})
                          .AdvanceWatermarkTo({10})
                          .Add({7}, 8);
  return RunAndGather(OneKey(p | stream | WindowInto(FixedWindows(Millis(10)))) | ParDo(fn) |
                      Reshuffle());
}

TEST(StateTest, TimersFireInTimeAndStateIsPerWindow) {
  EXPECT_THAT(RunBuffer({}),
              ElementsAre("event [1, 2]", "clock [3]", "expired [5, 6] of 5", "expired [7] of 1"));
}

TEST(StateTest, AFailedBundleChangesNoStateOrTimer) {
  const Buffer flaky{std::make_shared<int>(5)};
  EXPECT_EQ(RunBuffer(flaky), RunBuffer({}));
  EXPECT_EQ(*flaky.failures, 1);
}

// Emits the next number, at that time, on every call.
struct Ticks {
  static constexpr bool kUnbounded = true;

  static int InitialRestriction(const std::string&) { return 0; }
  static void Process(const std::string&, Tracker<int>& tracker, Output<int>& out) {
    const int next = tracker.restriction();
    out.At({next}, next);
    tracker.SetWatermark({next + 1});
    tracker.Resume(next + 1);
  }
};

TEST(StreamingTest, WindowsFireAsTheSourceAdvancesAndDrainFiresTheRest) {
  Pipeline p;
  Job job(p);
  const auto ticks = p | Impulse() | ParDo(Ticks());
  ticks | Map([&](int n) {
    if (n == 6) job.Drain();
  });
  const auto panes = Gather(SumPanes(ticks | WindowInto(FixedWindows(Millis(5)))));
  job.Run();
  EXPECT_THAT(*panes, ElementsAre("[0,5) on-time#0 last 10", "[5,10) on-time#0 last 11"));
}

}  // namespace
}  // namespace joist
