#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "joist/model/struct_schema.h"

namespace joist::ml {

// The range, mean and variance of finite numbers, by Welford's method, which a large mean does not
// upset. Parts can be merged in any order.
struct Moments {
  void Add(double x) {
    const double step = x - mean;
    mean += step / static_cast<double>(++count);
    squares += step * (x - mean);
    min = std::min(min, x);
    max = std::max(max, x);
  }

  void Merge(const Moments& other) {
    if (other.count == 0) return;
    const double share =
        static_cast<double>(other.count) / static_cast<double>(count + other.count);
    const double step = other.mean - mean;
    mean += step * share;
    squares += other.squares + step * (static_cast<double>(count) * share) * step;
    count += other.count;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }

  // Of the population.
  double variance() const { return squares / static_cast<double>(count); }

  std::int64_t count = 0;
  double mean = 0;
  double squares = 0;  // Of the distances from the mean.
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
};
JOIST_SCHEMA(Moments, count, mean, squares, min, max);

}  // namespace joist::ml
