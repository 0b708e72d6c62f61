#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/dataflow/disk.h"
#include "joist/dataflow/machine_type.h"
#include "joist/model/options.h"

namespace joist::dataflow {

// The machines that a job asks Dataflow for.
struct Workers {
  // Reads and checks the worker options. `streaming` is empty until the graph tells; then only what
  // is wrong for both kinds of job is refused. Throws UsageError.
  static Workers From(const PipelineOptions& options, std::optional<bool> streaming);

  MachineType machine;
  Disk disk;
  std::int64_t disk_gb = 0;      // The disk's size, or the default for this kind of job.
  std::string min_cpu_platform;  // Empty for any.
  std::optional<bool> public_ips;
  bool streaming_engine = false;
  Warnings warnings;
};

// Dataflow's service options, with Prime among them if an experiment asks for it.
std::vector<std::string> ServiceOptions(const PipelineOptions& options);

// If the options describe workers, caps the job's threads, memory and spills at what one of them
// has, and says so.
void Rehearse(const Workers& workers, PipelineOptions& options);

}  // namespace joist::dataflow
