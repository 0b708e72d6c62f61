#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "joist/base/units.h"
#include "joist/launch/main.h"
#include "tests/transforms/core/support.h"

namespace joist {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

TEST(RetryTest, ARetryDoublesNeitherOutputNorMetrics) {
  Pipeline p({.batch_size = 3});
  std::atomic<int> calls = 0;
  const auto numbers = Gather(p | Create(Range(500)) | Map([&](int n) {
                                Counter("seen").Add();
                                if (++calls == 300) throw Error("once");
                                return n;
                              }) |
                              Reshuffle());
  const Metrics metrics = joist::Run(p);
  EXPECT_THAT(*numbers, UnorderedElementsAreArray(Range(500)));
  EXPECT_EQ(metrics.counter("seen"), 500);
  EXPECT_EQ(metrics.counter("retried_bundles"), 1);
}

// Throws E, and counts what happens to its copies.
template <typename E>
struct Failing {
  void Setup() { resource = held.lock(); }
  void Process(int) const {
    ++*attempts;
    throw E("no");
  }
  static void Teardown() { ADD_FAILURE() << "a copy that threw was torn down"; }

  std::shared_ptr<int> attempts = std::make_shared<int>();
  std::weak_ptr<int> held = attempts;
  std::shared_ptr<int> resource;
};

TEST(RetryTest, AnErrorIsTriedFourTimesAndAUsageErrorOnce) {
  const auto attempts = []<typename E>(const Failing<E>& fn) {
    Pipeline p;
    p | Create({1}) | ParDo(fn);
    const long holders = fn.attempts.use_count();
    EXPECT_THROW(joist::Run(p), E);
    EXPECT_EQ(fn.attempts.use_count(), holders);
    return *fn.attempts;
  };
  EXPECT_EQ(attempts(Failing<Error>()), 4);
  EXPECT_EQ(attempts(Failing<UsageError>()), 1);
}

TEST(RetryTest, AFullDiskIsNotRetried) {
  Pipeline p;
  int attempts = 0;
  p | Create({1}) | Map([&](int) {
    ++attempts;
    throw SystemError("write", "a file", ENOSPC);
  });
  EXPECT_THAT(Thrown([&] { joist::Run(p); }), HasSubstr("No space left"));
  EXPECT_EQ(attempts, 1);
}

struct BundleSizes {
  void Process(const std::string&, Output<int>&) { ++size; }
  void FinishBundle(Output<int>& out) { out(std::exchange(size, 0)); }

  int size = 0;
};

TEST(BundleTest, ALargeOrMarkedElementIsABundleOfItsOwn) {
  const auto sizes = [](std::size_t bytes, ReshuffleOptions options) {
    Pipeline p({.threads = 1});
    return RunAndGather(p | Create(std::vector(3, std::string(bytes, 'x'))) | Reshuffle(options) |
                        ParDo(BundleSizes()));
  };
  EXPECT_THAT(sizes(1, {}), ElementsAre(3));
  EXPECT_THAT(sizes(1, {.bundle_per_element = true}), ElementsAre(1, 1, 1));
  EXPECT_THAT(sizes(kMiB, {}), ElementsAre(1, 1, 1));
}

TEST(BundleTest, ReshuffleKeepsOrderThroughASpill) {
  Pipeline p({.threads = 1, .memory_limit = 4 * kKiB});
  const auto numbers = Gather(p | Create(Range(5000)));
  EXPECT_GT(joist::Run(p).counter("spilled_bytes"), 0);
  EXPECT_EQ(*numbers, Range(5000));
}

TEST(BundleTest, WaitingBundlesOpenOthersUpToTheMemoryCap) {
  Pipeline p({.threads = 1, .memory_limit = 5 * 16 * kMiB});
  std::atomic<int> open = 0;
  std::latch five_are_open(5);
  const auto wait = [&](int n, Context& context) {
    const int now_open = ++open;
    context.NoteWaiting();
    if (n < 5) five_are_open.arrive_and_wait();
    --open;
    return now_open;
  };
  const std::vector<int> counts =
      RunAndGather(p | Create(Range(50)) | Reshuffle({.bundle_per_element = true}) | Map(wait));
  EXPECT_EQ(std::ranges::max(counts), 5);
}

TEST(BundleTest, AnUnusableTempFolderIsNamed) {
  Pipeline p({.memory_limit = 4 * kKiB, .temp_folder = "/no/such/folder"});
  p | Create(Range(5000));
  EXPECT_THAT(Thrown([&] { joist::Run(p); }), HasSubstr("/no/such/folder"));
}

TEST(JobTest, MetricsCanBeReadWhileTheBundleRuns) {
  Pipeline p;
  Job job(p);
  const auto seen = Gather(p | Create({7}) | Map([&](int n) {
                             Counter("c").Add(n);
                             Distribution("d").Add(1);
                             Distribution("d").Add(n);
                             Gauge("g").Set(n);
                             Gauge("g").Set(2);
                             return job.metrics().counter("c");
                           }));
  const Metrics metrics = job.Run();
  EXPECT_THAT(*seen, ElementsAre(7));
  const MetricValue d = metrics.distribution("d");
  EXPECT_THAT((std::array{d.count, d.sum, d.min, d.max}), ElementsAre(2, 8, 1, 7));
  EXPECT_EQ(metrics.gauge("g"), 2);
}

int RunMain(std::vector<const char*> arguments, const std::function<void(Pipeline&)>& build) {
  arguments.insert(arguments.begin(), "program");
  return Main(static_cast<int>(arguments.size()), const_cast<char**>(arguments.data()), build);
}

TEST(MainTest, SigtermStopsAnEndlessStepAndRunsTheFinalizers) {
  bool finalized = false;
  const auto build = [&](Pipeline& p) {
    p.Finally([&] { finalized = true; });
    p | Create({0}) | FlatMap([](int, Output<int>& out) {
      kill(getpid(), SIGTERM);
      while (true) out(1);
    }) | Map([](int) {});
  };
  EXPECT_EQ(RunMain({}, build), 130);
  EXPECT_TRUE(finalized);
}

TEST(MainTest, TheExitStatusTellsFailureFromWrongUsage) {
  const auto build = [](Pipeline& p) {
    p | Create({p.option("number")}) | Map([](const std::string& s) { return std::stoi(s); });
  };
  EXPECT_EQ(RunMain({"--number", "1", "--memoryLimit=1GB", "--runner", "DirectRunner"}, build), 0);
  EXPECT_EQ(RunMain({"--number", "x"}, build), 1);
  EXPECT_EQ(RunMain({}, build), 2);
  for (const char* wrong : {"--unknown", "--threads=0", "--memory_limit=512", "--runner=Other"}) {
    EXPECT_EQ(RunMain({"--number=1", wrong}, build), 2) << wrong;
  }
}

TEST(MainTest, ADryRunPrintsTheStagesAndRunsNothing) {
  testing::internal::CaptureStdout();
  const int status = RunMain({"--dry_run"}, [](Pipeline& p) {
    p | Create({1, 2}) | Map([](int) { ADD_FAILURE(); }).Named("Use");
  });
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "stage 1\n"
            "  Create/Impulse [Impulse]\n"
            "  Create [ParDo] <- Create/Impulse\n"
            "stage 2\n"
            "  Create/Reshuffle [Reshuffle] <- Create\n"
            "  Use [ParDo] <- Create/Reshuffle\n");
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace joist
