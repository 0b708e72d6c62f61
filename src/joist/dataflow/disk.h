#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "joist/dataflow/machine_type.h"

namespace joist::dataflow {

// A worker's disk, as the options give it. What is empty is left to the service.
struct Disk {
  // Such as "pd-ssd".
  std::string type_name() const { return type.substr(type.rfind('/') + 1); }

  std::string type;  // A name, or a resource path that ends in one.
  std::optional<std::int64_t> size_gb;
  std::optional<std::int64_t> iops;
  std::optional<std::int64_t> throughput_mibps;
};

// Throws UsageError for a size that Dataflow does not take.
void CheckDiskSize(std::string_view flag, std::int64_t size_gb);

// Throws UsageError for a disk that `machine` cannot have. `default_gb` is its size if it has none.
void CheckDisk(const Disk& disk, std::int64_t default_gb, const MachineType& machine,
               Warnings& warnings);

// The resource path that the service wants. It fills in an empty project or zone.
std::string DiskTypePath(const Disk& disk, std::string_view project, std::string_view zone);

}  // namespace joist::dataflow
