#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace joist {

enum class RunnerKind { kEmbedded, kPortable, kFlink, kSpark, kDataflow };

// How a pipeline runs. A Pipeline fills in the zero and empty values from the machine.
struct PipelineOptions {
  // One of Beam's options by its name in Beam Python, such as "job_endpoint". A switch reads "true"
  // or "false".
  std::optional<std::string> Find(std::string_view name) const;
  std::string Get(std::string_view name, std::string_view fallback = {}) const;
  void Set(std::string_view name, std::string value);
  // What follows "NAME=" in the last such experiment; empty for a bare NAME.
  std::optional<std::string> Experiment(std::string_view name) const;

  int threads = 0;                 // The cores that the process may use.
  std::uint64_t memory_limit = 0;  // Half the memory of the machine or its cgroup.
  std::string temp_folder;         // For spills: $TMPDIR, else /var/tmp, else /tmp.
  bool dry_run = false;
  int max_attempts = 4;                // For each bundle.
  std::size_t batch_size = 512;        // The most elements that pass between two steps at once.
  std::vector<std::string> arguments;  // The command line that Pipeline::option reads.

  std::uint64_t memory_per_thread = 0;  // If set, lowers the default of `memory_limit`.
  std::uint64_t disk_limit = 0;         // If set, the most that spills may take at once.

  RunnerKind runner = RunnerKind::kEmbedded;
  std::vector<std::pair<std::string, std::string>> beam;  // Those that were given. See Find.
  std::vector<std::string> experiments;
  // What must last as long as the job, such as mounted buckets. The last copy releases it.
  std::vector<std::shared_ptr<void>> held;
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
