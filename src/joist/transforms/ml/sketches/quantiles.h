#pragma once

#include <cstdint>
#include <vector>

#include "joist/model/struct_schema.h"

namespace joist::ml {

// A summary of the order of any count of numbers, after Manku, Rajagopalan and Lindsay. A number on
// level h stands for 2^h of those added. A full level is sorted, and every other number moves up.
//
// It is exact for fewer numbers than its capacity. Beyond that, each level in use shifts a rank by
// at most count / capacity, however the parts were merged.
struct QuantileSketch {
  static constexpr std::int64_t kLeastCapacity = 4096;

  // A sketch whose ranks are off by at most this share of the count, up to 10^13 numbers.
  static QuantileSketch Within(double epsilon);

  // `x` must not be NaN.
  void Add(double x) {
    levels[0].push_back(x);
    if (std::ssize(levels[0]) >= capacity) [[unlikely]]
      Compact();
  }
  void Merge(const QuantileSketch& other);
  void Compact();

  std::int64_t capacity = kLeastCapacity;
  std::vector<std::vector<double>> levels = {{}};
  std::int64_t turns = 0;  // A bit for each level: whether the odd or the even ones move next.
};
JOIST_SCHEMA(QuantileSketch, capacity, levels, turns);

// Answers questions about a sketch that is not empty.
class Ranks {
 public:
  explicit Ranks(const QuantileSketch& sketch);

  std::int64_t count() const { return counts_.back(); }
  // The number with `rank` others before it.
  double At(std::int64_t rank) const;
  // Interpolates between two ranks, as NumPy and pandas do.
  double Quantile(double share) const;
  std::int64_t CountBelow(double x) const;

 private:
  std::vector<double> values_;
  std::vector<std::int64_t> counts_;  // Up to and including each value.
};

}  // namespace joist::ml
