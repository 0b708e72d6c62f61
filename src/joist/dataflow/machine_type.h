#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/dataflow/rules.h"

namespace joist::dataflow {

// What a Compute Engine machine type's name says. Empty when the service is left to choose.
struct MachineType {
  std::string name;
  std::string series;          // Such as "n2".
  int vcpus = 0;               // Zero when the name does not tell.
  std::int64_t memory_mb = 0;  // Likewise.
  bool arm = false;
  bool shared_core = false;
};

// Throws UsageError for a name that cannot be right. One that is only unknown gets a warning.
MachineType ParseMachineType(std::string_view name, Warnings& warnings);

}  // namespace joist::dataflow
