#pragma once

// Ready-made combiners. Each XFn goes with CombinePerKey and CombineGlobally.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/transforms/core/combine.h"

namespace joist {
namespace internal {

[[noreturn]] void ThrowSumOverflow();
std::uint64_t RandomPriority();

template <typename Total>
struct SumOf {
  static Total CreateAccumulator() { return {}; }
  static void AddInput(Total& total, auto value) {
    if constexpr (std::floating_point<Total>) {
      total += value;
    } else if (__builtin_add_overflow(total, +value, &total)) [[unlikely]] {
      ThrowSumOverflow();
    }
  }
  static void MergeAccumulators(Total& total, Total other) { AddInput(total, other); }
  static Total ExtractOutput(Total total) { return total; }
};

// The accumulator is a heap with the least of the greatest on top.
template <typename T, typename Less>
struct TopOf {
  std::vector<T> CreateAccumulator() const { return {}; }
  void AddInput(std::vector<T>& heap, const auto& input) const {
    T value = ToOwned(input);
    if (heap.size() == count) {
      if (count == 0 || !less(heap.front(), value)) return;
      std::pop_heap(heap.begin(), heap.end(), Greater());
      heap.pop_back();
    }
    heap.push_back(std::move(value));
    std::push_heap(heap.begin(), heap.end(), Greater());
  }
  void MergeAccumulators(std::vector<T>& heap, const std::vector<T>& other) const {
    for (const T& value : other) AddInput(heap, value);
  }
  std::vector<T> ExtractOutput(std::vector<T> heap) const {
    std::sort_heap(heap.begin(), heap.end(), Greater());
    return heap;
  }
  auto Greater() const {
    return [this](const T& a, const T& b) { return less(b, a); };
  }

  std::size_t count;
  Less less;
};

struct LowerKey {
  bool operator()(const auto& a, const auto& b) const { return a.key < b.key; }
};

// The values that drew the highest random priorities.
template <typename T>
struct SampleOf : TopOf<KV<std::uint64_t, T>, LowerKey> {
  using Drawn = KV<std::uint64_t, T>;

  void AddInput(std::vector<Drawn>& heap, const auto& input) const {
    TopOf<Drawn, LowerKey>::AddInput(heap, Drawn{RandomPriority(), ToOwned(input)});
  }
  std::vector<T> ExtractOutput(std::vector<Drawn> heap) const {
    std::vector<T> sample;
    sample.reserve(heap.size());
    for (Drawn& drawn : heap) sample.push_back(std::move(drawn.value));
    return sample;
  }
};

}  // namespace internal

struct CountFn : internal::SumOf<std::int64_t> {
  static void AddInput(std::int64_t& count, const auto&) { ++count; }
};

// Integers are summed in 64 bits, and overflow is an error. Floats are summed as doubles.
struct SumFn {
  template <typename T>
  auto For() const {
    static_assert(std::is_arithmetic_v<T>, "only numbers can be summed");
    using Integer = std::conditional_t<std::same_as<T, std::uint64_t>, T, std::int64_t>;
    return internal::SumOf<std::conditional_t<std::floating_point<T>, double, Integer>>();
  }
};

// The mean of nothing is NaN.
struct MeanFn {
  using Totals = KV<std::int64_t, double>;  // The count and the sum.

  static Totals CreateAccumulator() { return {}; }
  static void AddInput(Totals& totals, double value) { MergeAccumulators(totals, {1, value}); }
  static void MergeAccumulators(Totals& totals, const Totals& other) {
    totals = {totals.key + other.key, totals.value + other.value};
  }
  static double ExtractOutput(Totals totals) {
    return totals.value / static_cast<double>(totals.key);
  }
};

// These two give no result for no input.
struct MinFn {
  template <typename T>
  T operator()(const T& a, const T& b) const {
    return std::min(a, b);
  }
};
struct MaxFn {
  template <typename T>
  T operator()(const T& a, const T& b) const {
    return std::max(a, b);
  }
};

// A vector of the `count` greatest values, the greatest first.
template <typename Less = std::less<>>
struct TopFn {
  template <typename T>
  auto For() const {
    return internal::TopOf<T, Less>{count, less};
  }

  std::size_t count = 0;
  Less less = {};
};

// A vector of `count` values, drawn uniformly without replacement.
struct SampleFn {
  template <typename T>
  auto For() const {
    return internal::SampleOf<T>{{count, {}}};
  }

  std::size_t count = 0;
};

// KV<element, count> for each distinct element.
inline auto CountPerElement() {
  return Composite("CountPerElement", []<typename T>(const PCollection<T>& input) {
    return internal::MergeAccumulators(internal::Precombine<internal::ByElement>(input, CountFn()),
                                       CountFn());
  });
}

// Each element once in each window. A trigger that fires again may repeat one.
inline auto Distinct() {
  return Composite("Distinct", []<typename T>(const PCollection<T>& input) {
    return internal::KeepSchema(input | CountPerElement() | Keys(), input);
  });
}

inline auto CountPerKey() { return CombinePerKey(CountFn()).Named("CountPerKey"); }
inline auto CountGlobally() { return CombineGlobally(CountFn()).Named("CountGlobally"); }
inline auto SumPerKey() { return CombinePerKey(SumFn()).Named("SumPerKey"); }
inline auto SumGlobally() { return CombineGlobally(SumFn()).Named("SumGlobally"); }

}  // namespace joist
