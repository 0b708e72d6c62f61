#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace joist {

// How a pipeline runs. A Pipeline fills in the zero and empty values from the machine.
struct PipelineOptions {
  int threads = 0;                 // The cores that the process may use.
  std::uint64_t memory_limit = 0;  // Half the memory of the machine or its cgroup.
  std::string temp_folder;         // For spills: $TMPDIR, else /var/tmp, else /tmp.
  bool dry_run = false;
  int max_attempts = 4;                // For each bundle.
  std::size_t batch_size = 512;        // The most elements that pass between two steps at once.
  std::vector<std::string> arguments;  // The command line that Pipeline::option reads.
};

// Throws UsageError for a value that cannot be.
PipelineOptions WithMachineDefaults(PipelineOptions options);

// A flag's name in lower case without "-" and "_", so that Beam's spellings compare equal.
std::string CanonicalFlag(std::string_view name);

// Removes each "--name VALUE" and "--name=VALUE" from `arguments` and gives the values in order.
// A switch takes no value unless it follows "="; alone, it reads "true". Throws UsageError.
std::vector<std::string> TakeFlag(std::vector<std::string>& arguments, std::string_view name,
                                  bool is_switch = false);

}  // namespace joist
