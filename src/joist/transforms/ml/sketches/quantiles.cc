#include "joist/transforms/ml/sketches/quantiles.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace joist::ml {

QuantileSketch QuantileSketch::Within(double epsilon) {
  constexpr double kMostLevels = 32;
  return {.capacity = std::max<std::int64_t>(kLeastCapacity, std::ceil(kMostLevels / epsilon))};
}

void QuantileSketch::Merge(const QuantileSketch& other) {
  capacity = std::max(capacity, other.capacity);
  levels.resize(std::max(levels.size(), other.levels.size()));
  for (std::size_t h = 0; h < other.levels.size(); ++h) levels[h].append_range(other.levels[h]);
  Compact();
}

void QuantileSketch::Compact() {
  for (std::size_t h = 0; h < levels.size(); ++h) {
    if (std::ssize(levels[h]) < capacity) continue;
    if (h + 1 == levels.size()) levels.emplace_back();
    std::vector<double>& level = levels[h];
    hwy::VQSort(level.data(), level.size(), hwy::SortAscending());
    const std::size_t paired = level.size() / 2 * 2;
    turns ^= std::int64_t{1} << h;

    for (std::size_t i = turns >> h & 1; i < paired; i += 2) levels[h + 1].push_back(level[i]);
    level.erase(level.begin(), level.begin() + paired);
  }
}

Ranks::Ranks(const QuantileSketch& sketch) {
  std::vector<std::pair<double, std::int64_t>> weighted;
  for (std::size_t h = 0; h < sketch.levels.size(); ++h) {
    for (const double x : sketch.levels[h]) weighted.emplace_back(x, std::int64_t{1} << h);
  }
  std::ranges::sort(weighted);
  std::int64_t total = 0;
  for (const auto& [x, weight] : weighted) {
    values_.push_back(x);
    counts_.push_back(total += weight);
  }
}

double Ranks::At(std::int64_t rank) const {
  return values_[std::ranges::upper_bound(counts_, std::min(rank, count() - 1)) - counts_.begin()];
}

double Ranks::Quantile(double share) const {
  const double place = share * static_cast<double>(count() - 1);
  const auto rank = static_cast<std::int64_t>(place);
  return std::lerp(At(rank), At(rank + 1), place - static_cast<double>(rank));
}

std::int64_t Ranks::CountBelow(double x) const {
  const auto below = std::ranges::lower_bound(values_, x) - values_.begin();
  return below == 0 ? 0 : counts_[below - 1];
}

}  // namespace joist::ml
