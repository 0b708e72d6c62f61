#pragma once

// Counters, distributions and gauges. A step updates them on the thread that called it; on any
// other thread an update does nothing. The updates of a bundle that fails are taken back.

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace joist {

class Counter {
 public:
  explicit Counter(std::string name) : name_(std::move(name)) {}
  void Add(std::int64_t amount = 1) const;

 private:
  std::string name_;
};

class Distribution {
 public:
  explicit Distribution(std::string name) : name_(std::move(name)) {}
  void Add(std::int64_t value) const;

 private:
  std::string name_;
};

class Gauge {
 public:
  explicit Gauge(std::string name) : name_(std::move(name)) {}
  void Set(std::int64_t value) const;

 private:
  std::string name_;
};

// What the updates of a metric come to.
struct MetricValue {
  void Merge(const MetricValue& other);

  std::int64_t count = 0;
  std::int64_t sum = 0;
  std::int64_t min = std::numeric_limits<std::int64_t>::max();
  std::int64_t max = std::numeric_limits<std::int64_t>::min();
  std::int64_t latest = 0;
  std::uint64_t latest_order = 0;  // Higher for a later update of a gauge.
};

// The metrics of a job at one moment.
class Metrics {
 public:
  enum Kind { kCounter, kDistribution, kGauge };
  struct Entry {
    Kind kind;
    std::string step;
    std::string name;
    MetricValue value;
  };

  // Each of these covers all steps.
  std::int64_t counter(std::string_view name) const { return Total(kCounter, name).sum; }
  MetricValue distribution(std::string_view name) const { return Total(kDistribution, name); }
  std::optional<std::int64_t> gauge(std::string_view name) const;
  const std::vector<Entry>& entries() const { return entries_; }

  void Merge(Kind kind, std::string_view step, std::string_view name, const MetricValue& value);
  void Merge(const Metrics& other);

 private:
  MetricValue Total(Kind kind, std::string_view name) const;

  std::vector<Entry> entries_;
};

}  // namespace joist
