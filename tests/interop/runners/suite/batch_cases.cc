#include <numeric>
#include <unordered_map>

#include "suite.h"

namespace suite {
namespace {

struct Sale {
  std::string user;
  std::optional<double> price;
  std::vector<Timestamp> seen;
};
JOIST_SCHEMA(Sale, user, price, seen);

// Emits only when its bundle ends, and only if the calls came in order.
struct SortOutFn {
  void Setup() { set_up = true; }
  void StartBundle() { started = set_up; }
  void Process(int number, Output<int>&, Output<std::string>&) {
    if (started) held.push_back(number);
  }
  void FinishBundle(Output<int>& even, Output<std::string>& odd) {
    for (const int n : std::exchange(held, {})) n % 2 == 0 ? even(n) : odd(std::to_string(n));
    started = false;
  }

  bool set_up = false;
  bool started = false;
  std::vector<int> held;
};

void ParDoCase(Pipeline& p) {
  const auto [even, odd] = p | Create({1, 2, 3, 4}) | ParDo(SortOutFn());
  Show("even", even);
  const auto views = odd | FlatMap([](std::string_view text, Output<std::string_view>& out) {
                       out(text);
                       out("");
                     });
  Show("odd", views | Reshuffle());
}

void FlattenCase(Pipeline& p) {
  const auto some = p | Create({1, 2});
  Show("all", std::vector{some, p | Create(std::vector<int>()), some, p | Create({3})} | Flatten());
}

void GroupCase(Pipeline& p) {
  Show("groups", Grouped(Timed(p, {{"a", 1}, {"", 2}, {"a", 3}})));
  Show("zeros", p | Create<KV<double, int>>({{0.0, 1}, {-0.0, 2}}) | SumPerKey());
  const auto many = [](int count, Output<KV<bool, std::string>>& out) {
    for (int i = 0; i < count; ++i) out({true, std::string(1000, 'x')});
  };
  Show("bytes", p | Create({3000}) | ParDo(many) | GroupByKey() |
                    Map([](const KV<bool, Iterable<std::string>>& group) {
                      std::size_t bytes = 0;
                      for (const std::string& value : group.value) bytes += value.size();
                      return bytes;
                    }));
}

void CombineCase(Pipeline& p) {
  Show("sums", Timed(p, {{"a", 1}, {"b", 2}, {"a", 3}}) | SumPerKey());
  // More keys than a shuffle in blocks has buckets, each from several bundles.
  const auto each = [](int, Output<int>& out) {
    for (int key = 0; key < 40'000; ++key) out(key);
  };
  Show("keys by count", p | Create({1, 2, 3}) | Reshuffle({.bundle_per_element = true}) |
                            ParDo(each) | CountPerElement() | Values() | CountPerElement());
  Show("none", p | Create(std::vector<int>()) | CountGlobally());
}

void JoinCase(Pipeline& p) {
  const Row row = ToRow(Sale{"ann", 1.5});
  const auto left = (p | Create<KV<std::string, Row>>({{"a", row}})).WithSchema(row.schema());
  Show("joined", std::tuple(left, Timed(p, {{"a", 1}, {"b", 2}})) | CoGroupByKey() | Reshuffle());
}

void SideInputCase(Pipeline& p) {
  const auto pairs = Timed(p, {{"a", 1}, {"b", 12}});
  const auto use = [](int n, const std::int64_t& count, const Iterable<int>& none,
                      const std::unordered_map<std::string, int>& map) {
    return std::tuple(n, count, none.size(), map.at("b"));
  };
  Show("global", p | Create({7}) |
                     Map(use, AsSingleton(pairs | CountGlobally()),
                         AsIterable(p | Create(std::vector<int>())), AsMap(pairs)));
  const auto tens = pairs | WindowInto(FixedWindows(Millis(10))) | Values();
  Show("windowed", Timed(p, {{"x", 3}, {"y", 17}, {"z", 25}}) |
                       WindowInto(FixedWindows(Millis(5))) |
                       Map([](const Pair& pair, const int& side) { return Pair{pair.key, side}; },
                           AsSingleton(tens, -1)));
}

void RowCase(Pipeline& p) {
  const Sale sale{"ann\xff", std::nullopt, {Timestamp{-1}}};
  const auto sales = p | Create({sale, Sale{"bo", 2.5}});
  Show("struct", sales);
  // The worker that reads these has never seen their schemas.
  const auto undeclared = sales | Map([](const Sale& s) {
                            const std::string field = "of " + s.user.substr(0, 2);
                            return Row(Schema({{field, {FieldType::kInt64}}}), {s.seen.size()});
                          });
  const auto declared = p | Create({ToRow(Sale{"cy"})});
  Show("row", std::vector{undeclared, declared} | Flatten() | Reshuffle());
}

struct RangeFn {
  OffsetRange InitialRestriction(int count) const { return {0, count}; }
  std::vector<OffsetRange> SplitRestriction(int, OffsetRange all) const { return all.Split(4); }
  void Process(int, Tracker<OffsetRange>& tracker, Output<std::int64_t>& out) const {
    for (auto i = tracker.restriction().begin; tracker.TryClaim(i); ++i) out(i);
  }
};

void SplittableCase(Pipeline& p) {
  const auto offsets = p | Create({10, 0, 3}) | ParDo(RangeFn());
  Show("count", offsets | CountGlobally());
  Show("sum", offsets | SumGlobally());
}

struct CheckpointFn {
  int InitialRestriction(const std::string&) const { return 0; }
  void Process(const std::string& text, Tracker<int>& tracker, Output<char>& out) const {
    out(text[tracker.restriction()]);
    if (tracker.restriction() + 1 < std::ssize(text)) tracker.Resume(tracker.restriction() + 1);
  }
};

void CheckpointCase(Pipeline& p) { Show("code", p | Create({"abc"}) | ParDo(CheckpointFn())); }

struct AcknowledgeFn {
  void Process(int number) { held.push_back(number); }
  std::function<void()> AfterCommit() {
    return [note = note, numbers = std::exchange(held, {})] {
      for (const int number : numbers) note("acknowledged " + std::to_string(number));
    };
  }

  Notes note;
  std::vector<int> held;
};

void FinalizationCase(Pipeline& p) { p | Create({1, 2}) | ParDo(AcknowledgeFn{Notes(p)}); }

void MetricCase(Pipeline& p) {
  p | Create({-2, 5, 9}) | ParDo([](int number) {
                             Counter("seen").Add();
                             Distribution("sizes").Add(number);
                             Gauge("answer").Set(42);
                           }).Named("Measure");
}

}  // namespace

Cases BatchCases() {
  return {{"pardo", ParDoCase},
          {"flatten", FlattenCase},
          {"group", GroupCase},
          {"combine", CombineCase},
          {"join", JoinCase},
          {"side-inputs", SideInputCase},
          {"rows", RowCase},
          {"splittable", SplittableCase},
          {"checkpoints", CheckpointCase},
          {"finalization", FinalizationCase},
          {"metrics", MetricCase}};
}

}  // namespace suite
