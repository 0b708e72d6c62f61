#include "joist/model/options.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "joist/base/error.h"

namespace joist {
namespace {

// The folders of this process's cgroup (version 2) and of those above it, whose limits all apply.
std::vector<std::string> CgroupFolders() {
  std::vector<std::string> folders = {"/sys/fs/cgroup"};
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string path = line.substr(3); path.size() > 1; path.resize(path.rfind('/'))) {
      folders.push_back(folders.front() + path);
    }
  }
  return folders;
}

std::uint64_t MachineMemory() {
  std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto lower_to = [&](const std::string& path) {
    if (std::uint64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  };
  for (const std::string& folder : CgroupFolders()) lower_to(folder + "/memory.max");
  lower_to("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  return bytes;
}

int MachineCores() {
  cpu_set_t allowed;
  long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : sysconf(_SC_NPROCESSORS_ONLN);
  for (const std::string& folder : CgroupFolders()) {
    long quota = 0;
    long period = 0;
    if (std::ifstream(folder + "/cpu.max") >> quota >> period && period > 0) {
      cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return static_cast<int>(std::max(cores, 1L));
}

// /tmp comes last because it is often held in memory.
std::string MachineTempFolder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

}  // namespace

std::optional<std::string> PipelineOptions::Find(std::string_view name) const {
  for (const auto& [key, value] : beam) {
    if (CanonicalFlag(key) == CanonicalFlag(name)) return value;
  }
  return std::nullopt;
}

std::string PipelineOptions::Get(std::string_view name, std::string_view fallback) const {
  return Find(name).value_or(std::string(fallback));
}

void PipelineOptions::Set(std::string_view name, std::string value) {
  std::erase_if(beam, [&](const auto& option) { return option.first == name; });
  beam.emplace_back(name, std::move(value));
}

std::optional<std::string> PipelineOptions::Experiment(std::string_view name) const {
  std::optional<std::string> found;
  for (const std::string& experiment : experiments) {
    if (experiment.substr(0, experiment.find('=')) != name) continue;
    found = experiment.substr(std::min(name.size() + 1, experiment.size()));
  }
  return found;
}

PipelineOptions WithMachineDefaults(PipelineOptions options) {
  if (options.threads < 0 || options.max_attempts < 1 || options.batch_size < 1) {
    throw UsageError("threads, attempts and the batch size must be at least 1");
  }
  if (options.threads == 0) options.threads = MachineCores();
  if (options.memory_limit == 0) {
    const std::uint64_t enough = options.memory_per_thread * std::max(options.threads, 2);
    options.memory_limit = std::min(MachineMemory() / 2, enough > 0 ? enough : UINT64_MAX);
  }
  if (options.temp_folder.empty()) options.temp_folder = MachineTempFolder();
  return options;
}

std::string CanonicalFlag(std::string_view name) {
  std::string canonical;
  for (const unsigned char c : name) {
    if (c != '-' && c != '_') canonical += static_cast<char>(std::tolower(c));
  }
  return canonical;
}

std::vector<std::string> TakeFlag(std::vector<std::string>& arguments, std::string_view name,
                                  bool is_switch) {
  std::vector<std::string> values;
  std::vector<std::string> others;
  bool flags_ended = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const std::size_t equals = argument.find('=');
    flags_ended |= argument == "--";
    if (flags_ended || !argument.starts_with("--") ||
        CanonicalFlag(argument.substr(0, equals)) != CanonicalFlag(name)) {
      others.push_back(argument);
    } else if (equals != std::string::npos) {
      values.push_back(argument.substr(equals + 1));
    } else if (is_switch) {
      values.emplace_back("true");
    } else if (i + 1 < arguments.size() && !arguments[i + 1].starts_with("--")) {
      values.push_back(arguments[++i]);
    } else {
      throw UsageError(argument + " needs a value");
    }
  }
  arguments = std::move(others);
  return values;
}

}  // namespace joist
