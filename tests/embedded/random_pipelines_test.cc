// Seeded random pipelines, each compared with the reference evaluator. They run as batches and as
// streams, with spills, tiny batches and failures.

#include <atomic>
#include <random>
#include <set>

#include "joist/base/units.h"
#include "joist/transforms/core/core.h"
#include "tests/embedded/reference.h"
#include "tests/transforms/core/support.h"

namespace joist {
namespace {

using reference::Element;
using reference::Elements;
using Int = std::int64_t;
using Pair = KV<Int, Int>;

// Depends on every value and on how often it occurs, but not on their order.
template <typename Range>
Int Digest(const Range& values) {
  Int digest = 0;
  for (const Int value : values) digest = (digest + value * value + 3 * value + 1) % 10'007;
  return digest;
}

// Emits `value % 4` copies, one for each offset, and checkpoints after each.
struct Repeat {
  static OffsetRange InitialRestriction(const Pair& kv) { return {0, kv.value % 4}; }
  static auto SplitRestriction(const Pair&, OffsetRange range) { return range.Split(2); }
  static void Process(const Pair& kv, Tracker<OffsetRange>& tracker, Output<Pair>& out) {
    const auto [begin, end] = tracker.restriction();
    if (tracker.TryClaim(begin)) out({kv.key, kv.value + begin});
    if (begin + 1 < end) tracker.Resume({begin + 1, end});
  }
};

struct DigestInState {
  static void Process(const Pair& kv, State& state, Context& context, Output<Pair>&) {
    state.Bag<Int>("values").Add(kv.value);
    state.SetTimer("end", context.window().max_timestamp());
  }
  static void OnTimer(Int key, State& state, Output<Pair>& out) {
    out({key, Digest(state.Bag<Int>("values").Read())});
  }
};

class RandomPipeline {
 public:
  explicit RandomPipeline(unsigned seed)
      : random_(seed),
        streaming_(seed % 3 == 0),
        pipeline_({.threads = Pick({1, 2, 3}),
                   // State and open windows must fit in memory.
                   .memory_limit = seed % 3 == 1 ? 2 * kKiB : 8 * kMiB,
                   .max_attempts = kFailures + 1,
                   .batch_size = Pick<std::size_t>({1, 2, 7, 512})}) {
    for (int i = 0; i < kFailures; ++i) failing_calls_.insert(Below(1500));
    nodes_.push_back(Source());
    for (Int steps = 2 + Below(8); steps > 0; --steps) {
      Node next = Extend(Below(3) == 0 ? AnyNode() : nodes_.back());
      if (next.expected.size() < 1000) nodes_.push_back(Flaky(next));
    }
  }

  Metrics RunAndCheck() {
    std::vector<Gathered<Element>> results;
    results.reserve(nodes_.size());
    for (const Node& node : nodes_) {
      results.push_back(Gather(node.actual | Reshuffle() | Map([](const Pair& kv, Context& c) {
                                 return Element{kv.key, kv.value, c.timestamp(), c.window()};
                               })));
    }
    const Metrics metrics = Run(pipeline_);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      Elements actual = *results[i];
      std::ranges::sort(actual);
      std::ranges::sort(nodes_[i].expected);
      EXPECT_TRUE(actual == nodes_[i].expected) << nodes_[i].actual.collection()->producer->name;
    }
    return metrics;
  }

 private:
  static constexpr int kFailures = 6;

  // A collection, and what it must hold.
  struct Node {
    PCollection<Pair> actual;
    Elements expected;
  };

  Int Below(Int bound) { return static_cast<Int>(random_() % bound); }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }
  const Node& AnyNode() { return nodes_[Below(std::ssize(nodes_))]; }

  // A stream's elements are out of order, but never behind its watermark.
  Node Source() {
    Elements elements;
    TestStream<Pair> stream;
    std::vector<KV<Timestamp, Pair>> stamped;
    const Int keys = Pick({1, 3, 50});
    for (Int round = 0, rounds = Pick({0, 1, 6, 6}); round < rounds; ++round) {
      std::vector<std::pair<Timestamp, Pair>> arriving;
      for (Int count = Below(30); count > 0; --count) {
        const Element& e =
            elements.emplace_back(Below(keys), Below(100), Timestamp{round * 20 + Below(60) - 50});
        arriving.emplace_back(e.time, Pair{e.key, e.value});
        stamped.push_back({e.time, {e.key, e.value}});
      }
      stream.Add(arriving).AdvanceWatermarkTo({round * 20 - 30});
    }
    if (streaming_) return Rewindow({pipeline_ | stream, elements});
    return {pipeline_ | Create(stamped) | WithTimestamps(&KV<Timestamp, Pair>::key) | Values(),
            elements};
  }

  Node Flaky(const Node& node) {
    return {node.actual | Filter([this](const Pair&) {
              if (failing_calls_.contains(calls_++)) throw Error("injected");
              return true;
            }),
            node.expected};
  }

  Node Extend(const Node& node) {
    const Node& other = AnyNode();
    const bool alike = other.actual.windowing() == node.actual.windowing();
    const bool sessions = node.actual.windowing().merges();
    switch (Below(10)) {
      case 0:
        return Rekey(node);
      case 1:
        return Rewindow(node);
      case 2:
        return {node.actual | GroupByKey() |
                    Map([](const auto& g) { return Pair{g.key, Digest(g.value)}; }),
                reference::Group(node.expected, sessions, Digest<reference::Values>)};
      case 3:
        return {node.actual | SumPerKey(), reference::Group(node.expected, sessions, [](auto& v) {
                  return std::accumulate(v.begin(), v.end(), Int{0});
                })};
      case 4:
        return Merge(node, alike ? other : node);
      case 5:
        return Join(node, alike ? other : node);
      case 6:
        return WithSideInput(node, other);
      case 7:
        if (sessions || pipeline_.options().memory_limit < kMiB) return Rekey(node);
        return {node.actual | ParDo(DigestInState()),
                reference::Group(node.expected, false, Digest<reference::Values>)};
      case 8:
        return Repeated(node);
      default:
        return {node.actual | Reshuffle({.bundle_per_element = Below(4) == 0}), node.expected};
    }
  }

  Node Rekey(const Node& node) {
    const auto rekey = [keys = 1 + Below(20)](const Pair& kv) {
      return Pair{(kv.key + kv.value) % keys, kv.value % 1000};
    };
    Elements expected = node.expected;
    for (Element& e : expected) {
      const Pair kv = rekey({e.key, e.value});
      e = {kv.key, kv.value, e.time, e.window};
    }
    return {node.actual | Map(rekey), expected};
  }

  Node Rewindow(const Node& node) {
    const Duration size = Millis(1 + Below(40));
    const WindowFn fn = Pick({FixedWindows(size, Millis(Below(5))), Sessions(size),
                              SlidingWindows(size, Millis(size.millis / 3 + 1 + Below(20))),
                              streaming_ ? FixedWindows(size) : GlobalWindows()});
    // No window ends after the global one, so none can hold its last instant.
    const auto ends_time = [](const Element& e) { return e.time == Window().max_timestamp(); };
    if (std::ranges::any_of(node.expected, ends_time)) return node;
    return {node.actual | WindowInto(fn), reference::AssignWindows(node.expected, fn)};
  }

  static Node Merge(const Node& a, const Node& b) {
    Elements expected = a.expected;
    expected.append_range(b.expected);
    return {std::vector{a.actual, b.actual} | Flatten(), expected};
  }

  // The reference tells the sides apart by sign.
  static Node Join(const Node& left, const Node& right) {
    Elements tagged = left.expected;
    for (const Element& e : right.expected) tagged.push_back({e.key, ~e.value, e.time, e.window});
    const auto fold = [](const reference::Values& values) {
      std::array<reference::Values, 2> sides;
      for (const Int value : values) sides[value < 0].push_back(value < 0 ? ~value : value);
      return Digest(sides[0]) + 2 * Digest(sides[1]);
    };
    return {std::tuple(left.actual, right.actual) | CoGroupByKey() | Map([](const auto& g) {
              return Pair{g.key, Digest(std::get<0>(g.value)) + 2 * Digest(std::get<1>(g.value))};
            }),
            reference::Group(tagged, left.actual.windowing().merges(), fold)};
  }

  Node WithSideInput(const Node& main, const Node& other) {
    const Duration size = Millis(1 + Below(50));
    const bool global =
        main.actual.windowing().fn.is_global() || other.actual.windowing().fn.is_global();
    const WindowFn fn = global ? GlobalWindows() : FixedWindows(size);
    const Elements side = reference::AssignWindows(other.expected, fn);
    Elements expected = main.expected;
    for (Element& e : expected) {
      reference::Values visible;
      for (const Element& s : side) {
        if (s.window.start < e.window.end && e.window.end <= s.window.end)
          visible.push_back(s.value);
      }
      e.value = Digest(visible);
    }
    const auto view = AsIterable(other.actual | WindowInto(fn) | Map(&Pair::value));
    const auto digest = [](const Pair& kv, const Iterable<Int>& all) {
      return Pair{kv.key, Digest(all)};
    };
    return {main.actual | Map(digest, view), expected};
  }

  static Node Repeated(const Node& node) {
    Elements expected;
    for (const Element& e : node.expected) {
      for (Int i = 0; i < e.value % 4; ++i)
        expected.push_back({e.key, e.value + i, e.time, e.window});
    }
    return {node.actual | ParDo(Repeat()), expected};
  }

  std::mt19937 random_;
  bool streaming_;
  Pipeline pipeline_;
  std::set<Int> failing_calls_;
  std::atomic<Int> calls_ = 0;
  std::vector<Node> nodes_;
};

TEST(RandomPipelinesTest, TheRunnerAgreesWithTheReference) {
  const char* chosen = std::getenv("JOIST_RANDOM_PIPELINES");
  const unsigned count = chosen != nullptr ? std::stoul(chosen) : 150;
  Metrics total;
  for (unsigned seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    total.Merge(RandomPipeline(seed).RunAndCheck());
  }
  EXPECT_GT(total.counter("retried_bundles"), count / 2);
  EXPECT_GT(total.counter("spilled_bytes"), 0);
  EXPECT_EQ(total.counter("dropped_late_elements"), 0);
}

}  // namespace
}  // namespace joist
