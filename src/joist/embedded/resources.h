#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>

#include "joist/exec/block_store.h"
#include "joist/model/metric_recorder.h"
#include "joist/model/options.h"
#include "joist/model/time.h"

namespace joist::embedded {

// The metrics of the bundles that have committed, and of those that are running. Thread-safe.
class MetricBoard {
 public:
  void Watch(MetricRecorder& recorder);
  void Forget(MetricRecorder& recorder);
  void Commit(MetricRecorder& recorder);
  // For the runner's own counters.
  void Count(std::string_view step, std::string_view name, std::int64_t amount);
  Metrics Read() const;

 private:
  mutable std::mutex mutex_;
  Metrics committed_;
  std::set<MetricRecorder*> running_;
};

// What all stages of a job share, and how its memory limit is divided. Only one stage runs at a
// time, so each may use the whole of a share.
struct Resources {
  explicit Resources(const PipelineOptions& pipeline_options)
      : options(pipeline_options),
        blocks(options.memory_limit / 4, options.temp_folder, options.disk_limit) {}

  // For each thread.
  std::size_t table_bytes() const { return options.memory_limit / 4 / options.threads; }
  std::size_t group_bytes() const { return options.memory_limit / 8 * 3 / options.threads; }
  std::size_t buffer_bytes() const { return options.memory_limit / 8 / options.threads; }

  std::size_t partitions() const;
  std::size_t max_open_bundles() const;
  // Accounts for the memory of state and open windows. Throws Error when it passes the limit.
  void ChargeState(std::int64_t bytes);

  Timestamp processing_time() const { return test_time.value_or(Timestamp::Now()); }

  const PipelineOptions& options;
  exec::BlockStore blocks;
  MetricBoard metrics;
  std::atomic<bool> cancelled = false;
  std::atomic<bool> draining = false;
  std::atomic<std::int64_t> state_bytes = 0;
  std::optional<Timestamp> test_time;  // Set by a TestStream, while no bundle runs.
};

}  // namespace joist::embedded
