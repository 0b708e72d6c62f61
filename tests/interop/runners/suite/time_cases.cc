#include <unistd.h>

#include "suite.h"

namespace suite {
namespace {

void WindowCase(Pipeline& p) {
  const auto pairs = Timed(p, {{"a", 1}, {"a", 8}, {"a", 14}});
  Show("fixed", Grouped(pairs | WindowInto(FixedWindows(Millis(10), Millis(-8)))), true);
  Show("sliding", pairs | WindowInto(SlidingWindows(Millis(20), Millis(10))) | SumPerKey(), true);
}

void SessionCase(Pipeline& p) {
  const auto pairs = Timed(p, {{"a", 1}, {"a", 8}, {"a", 30}, {"b", 2}});
  const auto sums = pairs | WindowInto(Sessions(Millis(10))) | SumPerKey();
  Show("sum", sums | Map([](const KV<std::string, std::int64_t>& kv, Context& context) {
                return std::tuple(kv.key, kv.value, context.window().start.millis,
                                  context.window().end.millis);
              }));
  Show("again",
       sums | Map([](const auto& kv) { return Pair{"all", int(kv.value)}; }) | SumPerKey());
}

void SessionPaneCase(Pipeline& p) {
  Show("sum", Timed(p, {{"a", 1}, {"a", 8}}) | WindowInto(Sessions(Millis(10))) | SumPerKey(),
       true);
}

void ReshuffleCase(Pipeline& p) {
  const auto pairs = Timed(p, {{"a", 1}, {"a", 12}}) | WindowInto(FixedWindows(Millis(10)));
  Show("element", pairs | Reshuffle(), true);
  Show("pane", Grouped(pairs) | Reshuffle(), true);
}

struct TallyFn {
  static void Process(const Pair& pair, State& state, Output<std::string>&) {
    state.Bag<int>("values").Add(pair.value);
    state.Combining("sum", SumFn().For<int>()).Add(pair.value);
    auto count = state.Value<int>("count");
    count.Write(count.Read().value_or(0) + 1);
    state.Bag<int>("cleared").Add(1);
    state.Bag<int>("cleared").Clear();
  }
  static void OnWindowExpiration(const std::string& key, State& state, Output<std::string>& out) {
    out(key +
        Describe(std::tuple(state.Bag<int>("values").Read().size(),
                            state.Combining("sum", SumFn().For<int>()).Read(),
                            state.Value<int>("count").Read(), state.Bag<int>("cleared").empty())));
  }
};

void StateCase(Pipeline& p) {
  Show("tally",
       Timed(p, {{"a", 1}, {"b", 2}, {"a", 3}, {"a", 14}}) | WindowInto(FixedWindows(Millis(10))) |
           ParDo(TallyFn()),
       true);
}

// Each call says how many came before it, so that their order shows.
struct AlarmFn {
  static void Process(const Pair&, State& state, Output<std::string>&) {
    state.SetTimer("loop", Timestamp{10});
    state.SetTimer("moved", Timestamp{5});
    state.SetTimer("moved", Timestamp{25});
    state.SetTimer("cleared", Timestamp{40});
  }
  static void OnTimer(const std::string&, const Timer& timer, State& state,
                      Output<std::string>& out) {
    if (timer.tag == "loop" && timer.time < Timestamp{30}) {
      state.SetTimer("loop", timer.time + Millis(10));
    }
    if (timer.tag == "moved") state.ClearTimer("cleared");
    out(Numbered(timer.tag, state));
  }
  static void OnWindowExpiration(const std::string&, State& state, Output<std::string>& out) {
    out(Numbered("expiry", state));
  }
  static std::string Numbered(const std::string& tag, State& state) {
    state.Bag<bool>("calls").Add(true);
    return std::to_string(state.Bag<bool>("calls").Read().size()) + " " + tag;
  }
};

void TimerCase(Pipeline& p) {
  Show("call", Timed(p, {{"a", 1}}) | WindowInto(FixedWindows(Millis(100))) | ParDo(AlarmFn()),
       true);
}

void TriggerCase(Pipeline& p) {
  const Triggering triggering{
      AfterWatermark().WithEarlyFirings(AfterCount(2)).WithLateFirings(AfterCount(1)),
      Accumulation::kAccumulating, Millis(50)};
  const auto stream = TestStream<Pair>()
                          .AdvanceWatermarkTo(Timestamp{0})
                          .Add({{Timestamp{1}, {"a", 1}}, {Timestamp{2}, {"a", 2}}})
                          .AdvanceWatermarkTo(Timestamp{3})
                          .Add(Timestamp{4}, {"a", 4})
                          .AdvanceWatermarkTo(Timestamp{20})
                          .Add(Timestamp{5}, {"a", 5})
                          .AdvanceWatermarkTo(Timestamp{100})
                          .Add(Timestamp{6}, {"a", 6});
  Show("pane", Grouped(p | stream | WindowInto(FixedWindows(Millis(10)), triggering)), true);
}

// Counts a number a call, with the number as its timestamp and watermark, until `stop` says so.
struct CountUpFn {
  static constexpr bool kUnbounded = true;

  int InitialRestriction(const std::string&) const { return 0; }
  void Process(const std::string&, Tracker<int>& tracker, Output<Pair>& out) const {
    const int number = tracker.restriction();
    out.At(Timestamp{number * 1000}, {"a", number});
    tracker.SetWatermark(Timestamp{number * 1000});
    if (!stop(number)) tracker.Resume(number + 1, Millis(20));
  }

  std::function<bool(int)> stop;
};

void UnboundedCase(Pipeline& p) {
  const auto numbers = p | Impulse() | ParDo(CountUpFn{[](int number) { return number == 4; }});
  Show("window", Grouped(numbers | WindowInto(FixedWindows(Seconds(2)))), true);
}

struct RemindFn {
  static void Process(const Pair& pair, State& state) {
    if (pair.value == 0) state.SetProcessingTimer("remind", Seconds(3));
  }
  void OnTimer(const std::string&, const Timer& timer) const {
    const bool early = Timestamp::Now() + Millis(100) < timer.time;
    note((early ? "fired too early " : "fired ") + timer.tag);
    Note(flag, "");
  }

  Notes note;
  std::string flag;
};

// The stream goes on until the timer has fired. Some runners ignore the delay of a Resume, so it
// keeps its own pace, and gives up after no less than 40 seconds.
void ClockCase(Pipeline& p) {
  const std::string flag = p.option("output") + ".fired";
  const auto stop = [flag, note = Notes(p)](int number) {
    usleep(100'000);
    const bool fired = access(flag.c_str(), F_OK) == 0;
    if (fired) note("stopped by the timer");
    return fired || number == 400;
  };
  p | Impulse() | ParDo(CountUpFn{stop}) | ParDo(RemindFn{Notes(p), flag});
}

// Goes on until it is interrupted. Its one window ends only by a drain.
void EndlessCase(Pipeline& p) {
  const auto numbers = p | Impulse() | ParDo(CountUpFn{[](int) { return false; }});
  Show("number", numbers | Values());
  Show("count", numbers | WindowInto(FixedWindows(Hours(1000))) | CountPerKey());
}

}  // namespace

Cases TimeCases() {
  return {{"windows", WindowCase},
          {"sessions", SessionCase},
          {"session-panes", SessionPaneCase},
          {"reshuffle", ReshuffleCase},
          {"state", StateCase},
          {"timers", TimerCase},
          {"triggers", TriggerCase},
          {"unbounded", UnboundedCase},
          {"clock-timers", ClockCase},
          {"endless", EndlessCase}};
}

}  // namespace suite
