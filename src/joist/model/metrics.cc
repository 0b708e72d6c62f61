#include "joist/model/metrics.h"

#include <algorithm>
#include <atomic>

#include "joist/model/metric_recorder.h"

namespace joist {
namespace {

thread_local const MetricRecorder::Scope* current_scope = nullptr;

}  // namespace

void Counter::Add(std::int64_t amount) const {
  MetricRecorder::Scope::Record(Metrics::kCounter, name_, {.count = 1, .sum = amount});
}

void Distribution::Add(std::int64_t value) const {
  MetricRecorder::Scope::Record(Metrics::kDistribution, name_,
                                {.count = 1, .sum = value, .min = value, .max = value});
}

void Gauge::Set(std::int64_t value) const {
  static std::atomic<std::uint64_t> order = 0;
  MetricRecorder::Scope::Record(Metrics::kGauge, name_,
                                {.count = 1, .latest = value, .latest_order = ++order});
}

void MetricValue::Merge(const MetricValue& other) {
  count += other.count;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  if (other.latest_order > latest_order) {
    latest = other.latest;
    latest_order = other.latest_order;
  }
}

std::optional<std::int64_t> Metrics::gauge(std::string_view name) const {
  const MetricValue total = Total(kGauge, name);
  return total.count == 0 ? std::nullopt : std::optional(total.latest);
}

void Metrics::Merge(Kind kind, std::string_view step, std::string_view name,
                    const MetricValue& value) {
  for (Entry& entry : entries_) {
    if (entry.kind == kind && entry.name == name && entry.step == step) {
      return entry.value.Merge(value);
    }
  }
  entries_.push_back({kind, std::string(step), std::string(name), value});
}

void Metrics::Merge(const Metrics& other) {
  for (const Entry& entry : other.entries_) Merge(entry.kind, entry.step, entry.name, entry.value);
}

MetricValue Metrics::Total(Kind kind, std::string_view name) const {
  MetricValue total;
  for (const Entry& entry : entries_) {
    if (entry.kind == kind && entry.name == name) total.Merge(entry.value);
  }
  return total;
}

MetricRecorder::Scope::Scope(MetricRecorder& recorder, std::string_view step)
    : recorder_(recorder), step_(step), outer_(std::exchange(current_scope, this)) {}

MetricRecorder::Scope::~Scope() { current_scope = outer_; }

void MetricRecorder::Scope::Record(Metrics::Kind kind, std::string_view name,
                                   const MetricValue& value) {
  if (current_scope == nullptr) return;
  const std::scoped_lock lock(current_scope->recorder_.mutex_);
  current_scope->recorder_.metrics_.Merge(kind, current_scope->step_, name, value);
}

Metrics MetricRecorder::Read() const {
  const std::scoped_lock lock(mutex_);
  return metrics_;
}

Metrics MetricRecorder::Take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(metrics_, {});
}

}  // namespace joist
