#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "joist/transforms/ml/sketches/moments.h"
#include "joist/transforms/ml/sketches/quantiles.h"
#include "joist/transforms/ml/sketches/value_counter.h"

namespace joist::ml {
namespace {

RC_GTEST_PROP(MomentsTest, MergedPartsGiveTheVarianceOfTheWholeDespiteALargeMean,
              (const std::vector<std::vector<std::int16_t>>& parts)) {
  constexpr double kOffset = 1e9;
  Moments whole;
  double sum = 0;
  double squares = 0;
  for (const auto& numbers : parts) {
    Moments part;
    for (const double x : numbers) {
      part.Add(kOffset + x);
      sum += x;
      squares += x * x;
    }
    whole.Merge(part);
  }
  RC_PRE(whole.count > 0);
  const double mean = sum / static_cast<double>(whole.count);
  const double variance = squares / static_cast<double>(whole.count) - mean * mean;
  RC_ASSERT(std::abs(whole.mean - kOffset - mean) < 1e-4);
  RC_ASSERT(std::abs(whole.variance() - variance) <= 1e-6 * (1 + variance));
}

RC_GTEST_PROP(QuantileSketchTest, RanksStayWithinTheStatedBoundHoweverPartsAreMerged,
              (std::uint32_t seed, bool sorted)) {
  std::mt19937 random(seed);
  std::vector<double> all(1 + random() % 3000);
  for (double& x : all) x = static_cast<double>(random() % 2000);
  if (sorted) std::ranges::sort(all);
  constexpr std::int64_t kCapacity = 128;
  std::vector<QuantileSketch> parts(1 + random() % 9, {.capacity = kCapacity});
  for (std::size_t i = 0; i < all.size(); ++i) parts[i * parts.size() / all.size()].Add(all[i]);
  for (std::size_t i = 1; i < parts.size(); ++i) parts[0].Merge(parts[i]);

  const Ranks ranks(parts[0]);

  std::ranges::sort(all);
  const std::int64_t bound = (std::ssize(parts[0].levels) - 1) * std::ssize(all) / kCapacity;
  RC_ASSERT(ranks.count() == std::ssize(all));
  for (int x = 0; x < 2000; x += 50) {
    const auto below = std::ranges::lower_bound(all, x) - all.begin();
    RC_ASSERT(std::abs(ranks.CountBelow(x) - below) <= bound);
  }
}

TEST(ValueCounterTest, FrequentValuesAndTheDistinctCountSurviveALongTail) {
  for (const int tail : {10'000, 20'000, 60'000, 300'000}) {
    std::vector<ValueCounter> parts(3);
    for (int i = 0; i < tail; ++i) {
      const std::string rare = std::to_string(i);
      parts[i % 3].Add(rare, rare);
      if (i % 10 == 0) parts[i % 3].Add("common", "common");
      if (i % 50 == 0 && i >= tail / 2) parts[0].Add("late", "late");
    }
    ValueCounter total;
    for (const ValueCounter& part : parts) total.Merge(part.Export());

    const std::vector<CountedValue> top = total.Top(2);

    EXPECT_EQ(total.error() == 0, tail == 10'000);
    EXPECT_NEAR(total.distinct(), tail + 2, total.error() == 0 ? 0 : 0.03 * tail);
    EXPECT_EQ(top[0].sample, "common");
    EXPECT_EQ(top[0].count, tail / 10);
    EXPECT_EQ(top[1].sample, "late");
    EXPECT_NEAR(top[1].count, tail / 100.0, total.error());
  }
}

}  // namespace
}  // namespace joist::ml
