#pragma once

#include <string>
#include <string_view>

#include "joist/dataflow/machine_type.h"

namespace joist::dataflow {

// Throws UsageError unless `platform` is a name that `machine` can meet.
void CheckCpuPlatform(std::string_view platform, const MachineType& machine, Warnings& warnings);

// Whether the processor that `cpuinfo` describes, as /proc/cpuinfo does, is from the maker of
// `platform` and of that generation or a later one. The platform must have passed the check.
bool MeetsCpuPlatform(std::string_view platform, const std::string& cpuinfo);

// The Cloud Logging query that finds the job's workers if they were made with that platform.
std::string CpuPlatformLogFilter(std::string_view platform, std::string_view job_id);

}  // namespace joist::dataflow
