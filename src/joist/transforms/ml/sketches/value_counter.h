#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/struct_schema.h"

namespace joist::ml {

struct CountedValue {
  std::int64_t hash = 0;
  Bytes sample;
  std::int64_t count = 0;   // Since it was last taken into the table.
  std::int64_t weight = 0;  // That, less what pruning has taken.
};
JOIST_SCHEMA(CountedValue, hash, sample, count, weight);

// A ValueCounter on its way to another.
struct CountedValues {
  std::vector<CountedValue> values;
  Bytes registers;
  std::int64_t error = 0;
};
JOIST_SCHEMA(CountedValues, values, registers, error);

// The most frequent values and the number of distinct ones, in bounded memory. Both are exact up to
// kMostValues distinct values. Past that, counts are those of Misra and Gries, too low by at most
// error(), and the number comes from HyperLogLog, with a standard error of 0.8%.
class ValueCounter {
 public:
  static constexpr std::size_t kMostValues = 1 << 14;

  // `sample` is what to show for the value. It is kept only for a new one.
  void Add(std::string_view value, std::string_view sample);
  void Merge(const CountedValues& other);
  CountedValues Export() const;

  std::int64_t error() const { return error_; }
  std::int64_t distinct() const;
  // The most frequent first, and equal counts in the order of their samples.
  std::vector<CountedValue> Top(std::size_t count) const;

 private:
  void Prune();

  absl::flat_hash_map<std::uint64_t, CountedValue> values_;
  std::string registers_ = std::string(kMostValues, 0);
  std::int64_t error_ = 0;
};

}  // namespace joist::ml
