#include "joist/embedded/resources.h"

#include <algorithm>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/units.h"

namespace joist::embedded {

void MetricBoard::Watch(MetricRecorder& recorder) {
  const std::scoped_lock lock(mutex_);
  running_.insert(&recorder);
}

void MetricBoard::Forget(MetricRecorder& recorder) {
  const std::scoped_lock lock(mutex_);
  running_.erase(&recorder);
}

void MetricBoard::Commit(MetricRecorder& recorder) {
  const std::scoped_lock lock(mutex_);
  committed_.Merge(recorder.Take());
}

void MetricBoard::Count(std::string_view step, std::string_view name, std::int64_t amount) {
  const std::scoped_lock lock(mutex_);
  committed_.Merge(Metrics::kCounter, step, name, {.count = 1, .sum = amount});
}

Metrics MetricBoard::Read() const {
  const std::scoped_lock lock(mutex_);
  Metrics all = committed_;
  for (const MetricRecorder* recorder : running_) all.Merge(recorder->Read());
  return all;
}

std::size_t Resources::partitions() const {
  return std::clamp<std::size_t>(buffer_bytes() / (16 * kKiB), 4, 256);
}

std::size_t Resources::max_open_bundles() const {
  const std::size_t affordable = std::min<std::size_t>(options.memory_limit / (16 * kMiB), 256);
  return std::max<std::size_t>(affordable, 2 * options.threads);
}

void Resources::ChargeState(std::int64_t bytes) {
  const std::int64_t total = state_bytes += bytes;
  if (bytes > 0 && std::cmp_greater(total, options.memory_limit / 2)) {
    throw Error("state and open windows need more than half the memory limit of " +
                    FormatBytes(options.memory_limit),
                {.help = "raise --memory-limit, or use windows that let old keys expire"});
  }
}

}  // namespace joist::embedded
