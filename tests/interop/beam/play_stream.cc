// Plays a script from standard input through windows and GroupByKey, and prints each pane as JSON.
// test_triggers.py writes the scripts. Times are in milliseconds.

#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <vector>

#include "joist/launch/main.h"
#include "joist/transforms/core/core.h"

namespace joist {
namespace {

template <typename T = std::int64_t>
T Read() {
  T value{};
  if (!(std::cin >> value)) throw UsageError("the script ends too soon");
  return value;
}

WindowFn ReadWindows() {
  const auto kind = Read<std::string>();
  const Duration size = Millis(Read());
  if (kind == "sessions") return Sessions(size);
  const Duration period = Millis(Read());
  return SlidingWindows(size, period, Millis(Read()));
}

Trigger ReadTrigger() {
  const auto kind = Read<std::string>();
  if (kind == "default") return {};
  if (kind == "never") return {.kind = Trigger::kNever};
  if (kind == "count") return AfterCount(Read());
  if (kind == "clock") return AfterProcessingTime(Millis(Read()));
  const Trigger first = ReadTrigger();
  if (kind == "repeatedly") return Repeatedly(first);
  const Trigger second = ReadTrigger();
  if (kind == "watermark") return AfterWatermark().WithEarlyFirings(first).WithLateFirings(second);
  if (kind == "any") return AfterAny({first, second});
  if (kind == "all") return AfterAll({first, second});
  if (kind == "each") return AfterEach({first, second});
  if (kind == "finally") return first.OrFinally(second);
  throw UsageError("unknown trigger " + kind);
}

TestStream<KV<int, int>> ReadEvents() {
  TestStream<KV<int, int>> stream;
  for (std::string kind; std::cin >> kind;) {
    const std::int64_t millis = Read();
    if (kind == "element") stream.Add({millis}, {Read<int>(), Read<int>()});
    if (kind == "watermark") stream.AdvanceWatermarkTo({millis});
    if (kind == "wait") stream.AdvanceProcessingTime(Millis(millis));
  }
  return stream;
}

void Print(const KV<int, Iterable<int>>& group, Context& context) {
  std::vector<int> values = group.value.ToVector();
  std::ranges::sort(values);
  std::cout << "[" << group.key << "," << context.window().start.millis << ","
            << context.window().end.millis << "," << context.pane().index << ","
            << int{context.pane().timing} << "," << Describe(values) << ","
            << Describe(context.pane().is_last) << "]\n";
}

}  // namespace
}  // namespace joist

int main() {
  using namespace joist;
  return RunProgram([] {
    const WindowFn windows = ReadWindows();
    const Triggering triggering{ReadTrigger(), static_cast<Accumulation>(Read()), Millis(Read()),
                                /*allow_unsafe_trigger=*/true};
    Pipeline p({.threads = 1});
    p | ReadEvents() | WindowInto(windows, triggering) | GroupByKey() | ParDo(Print);
    Run(p);
    return 0;
  });
}
