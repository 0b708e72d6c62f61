#include "joist/transforms/ml/sketches/value_counter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "joist/exec/key_table.h"

namespace joist::ml {

void ValueCounter::Add(std::string_view value, std::string_view sample) {
  const std::uint64_t hash = exec::HashBytes(value);
  const auto [entry, is_new] = values_.try_emplace(hash);
  CountedValue& counted = entry->second;
  ++counted.count;
  ++counted.weight;
  if (!is_new) return;
  counted.hash = static_cast<std::int64_t>(hash);
  counted.sample = sample;
  char& most_zeros = registers_[hash % kMostValues];
  most_zeros =
      std::max(most_zeros, static_cast<char>(std::countl_zero(hash | (kMostValues - 1)) + 1));
  if (values_.size() > kMostValues) Prune();
}

void ValueCounter::Merge(const CountedValues& other) {
  for (const CountedValue& value : other.values) {
    const auto [entry, is_new] = values_.try_emplace(value.hash, value);
    if (is_new) continue;
    entry->second.count += value.count;
    entry->second.weight += value.weight;
  }
  for (std::size_t i = 0; i < other.registers.size(); ++i) {
    registers_[i] = std::max(registers_[i], other.registers[i]);
  }
  error_ += other.error;
  if (values_.size() > kMostValues) Prune();
}

// Takes one weight from all, such that no more than half a table is left.
void ValueCounter::Prune() {
  std::vector<std::int64_t> weights;
  weights.reserve(values_.size());
  for (const auto& [hash, value] : values_) weights.push_back(value.weight);
  std::ranges::nth_element(weights, weights.begin() + kMostValues / 2, std::greater());
  const std::int64_t cut = weights[kMostValues / 2];
  error_ += cut;
  absl::erase_if(values_, [cut](auto& entry) { return (entry.second.weight -= cut) <= 0; });
}

CountedValues ValueCounter::Export() const {
  CountedValues all{.registers = registers_, .error = error_};
  all.values.reserve(values_.size());
  for (const auto& [hash, value] : values_) all.values.push_back(value);
  return all;
}

// Ertl's estimator (2017), which needs no table of corrections.
std::int64_t ValueCounter::distinct() const {
  if (error_ == 0) return std::ssize(values_);
  constexpr double kCount = kMostValues;
  double empty = static_cast<double>(std::ranges::count(registers_, 0)) / kCount;
  double sum = kCount * empty;
  for (int power = 0; empty > 0; ++power) sum += kCount * std::ldexp(empty *= empty, power);
  for (const char zeros : registers_) sum += zeros == 0 ? 0 : std::ldexp(1, -zeros);
  return std::llround(kCount * kCount / (2 * std::numbers::ln2 * sum));
}

std::vector<CountedValue> ValueCounter::Top(std::size_t count) const {
  std::vector<CountedValue> top = Export().values;
  count = std::min(count, top.size());
  std::ranges::partial_sort(top, top.begin() + count, {}, [](const CountedValue& value) {
    return std::pair(-value.count, std::string_view(value.sample));
  });
  top.resize(count);
  return top;
}

}  // namespace joist::ml
