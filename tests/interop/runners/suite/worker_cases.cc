#include <unistd.h>

#include <chrono>
#include <thread>

#include "joist/base/log.h"
#include "suite.h"

namespace suite {
namespace {

void AwaitFile(const std::string& path, const Context& context) {
  while (access(path.c_str(), F_OK) != 0) {
    context.ThrowIfCancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// Shows where a lambda runs, and what it has captured.
void WhereCase(Pipeline& p) {
  const int launcher = p.Once("launcher", [] { return int{getpid()}; });
  Show("seen", p | Create({1}) | Map([launcher, word = p.option("word", "")](int) {
                 Warn("a line from the worker");
                 return std::tuple(word, std::string(launcher == getpid() ? "here" : "elsewhere"));
               }));
}

// Breaks the rule that a graph depends only on options and Once.
void MismatchCase(Pipeline& p) {
  const bool launcher = p.Once("launcher", [] { return int{getpid()}; }) == getpid();
  Show("never", p | Create({1}) | WindowInto(launcher ? GlobalWindows() : Sessions(Millis(1))));
}

void FailureCase(Pipeline& p) {
  Timed(p, {{"a", 1}, {"b", 2}}) | ParDo([](const Pair& pair) {
                                     if (pair.key == "b") throw std::runtime_error("no \"b\" \xff");
                                   }).Named("Choose");
}

void AssertionCase(Pipeline& p) { AssertThat(p | Create({1, 2})).ContainsInAnyOrder({2, 3}); }

void StuckCase(Pipeline& p) {
  p | Create({1}) | ParDo([note = Notes(p)](int, Context& context) {
    note("started");
    AwaitFile(note.file + ".never", context);
  });
}

// Stops at offset 10 until the file OUTPUT.go exists, so that a test can split it there.
struct PausingRangeFn {
  OffsetRange InitialRestriction(int count) const { return {0, count}; }
  void Process(int, Tracker<OffsetRange>& tracker, Context& context) const {
    std::int64_t i = tracker.restriction().begin;
    for (; tracker.TryClaim(i); ++i) {
      if (i != 10) continue;
      Note(note.file + ".paused", "");
      AwaitFile(note.file + ".go", context);
    }
    note("did " + Describe(OffsetRange{tracker.restriction().begin, i}));
  }

  Notes note;
};

void SplitRangeCase(Pipeline& p) {
  p | Create({111}) | ParDo(PausingRangeFn{Notes(p)}).Named("Pause");
}

// The same for plain elements: the first one waits.
struct PausingFn {
  void Process(int, Context& context) {
    ++count;
    Note(note.file + ".paused", "");
    AwaitFile(note.file + ".go", context);
  }
  void FinishBundle() {
    if (count > 0) note("bundle of " + std::to_string(std::exchange(count, 0)));
  }

  Notes note;
  int count = 0;
};

void SplitElementsCase(Pipeline& p) {
  const auto groups = p | Create({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}) |
                      WithKeys([](int n) { return n; }) | GroupByKey() | Keys();
  groups | ParDo(PausingFn{Notes(p)}).Named("Pause");
}

}  // namespace

Cases WorkerCases() {
  return {{"where", WhereCase},
          {"mismatch", MismatchCase},
          {"failure", FailureCase},
          {"assertion", AssertionCase},
          {"stuck", StuckCase},
          {"split-range", SplitRangeCase},
          {"split-elements", SplitElementsCase}};
}

}  // namespace suite
