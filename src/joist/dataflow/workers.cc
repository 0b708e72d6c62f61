#include "joist/dataflow/workers.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <fstream>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/dataflow/cpu_platform.h"
#include "joist/storage/bucket_mounts.h"

namespace joist::dataflow {
namespace {

std::optional<std::int64_t> Number(const PipelineOptions& options, std::string_view name) {
  return options.Find(name).transform([&](const auto& text) { return ParseNumber(name, text); });
}

// Google's guides give some settings as experiments, and others as service options.
std::optional<std::string> Feature(const PipelineOptions& options, std::string_view name) {
  if (auto value = options.Experiment(name)) return value;
  PipelineOptions service;
  service.experiments = ServiceOptions(options);
  return service.Experiment(name);
}

// Whether a job of this kind keeps shuffled data or state on its workers' disks.
bool KeepsDataOnDisk(const PipelineOptions& options, bool streaming) {
  return streaming ? options.Experiment("disable_streaming_engine").has_value()
                   : options.Experiment("shuffle_mode") == "appliance";
}

std::int64_t DefaultDiskGb(const PipelineOptions& options, bool streaming) {
  if (KeepsDataOnDisk(options, streaming)) return streaming ? 400 : 250;
  return streaming ? 30 : 25;
}

std::optional<bool> PublicIps(const PipelineOptions& options) {
  const auto given = options.Find("use_public_ips");
  if (options.Get("no_use_public_ips") != "true") {
    return given.transform([](const std::string& value) { return value == "true"; });
  }
  if (given == "true") throw UsageError("--use_public_ips contradicts --no_use_public_ips");
  return false;
}

std::string MinCpuPlatform(const PipelineOptions& options) {
  const auto flag = options.Find("min_cpu_platform");
  const auto experiment = Feature(options, "min_cpu_platform");
  if (flag && experiment && flag != experiment) {
    throw UsageError(
        Formatted("min_cpu_platform is given as both \"{}\" and \"{}\"", *flag, *experiment));
  }
  if (experiment == "") {
    throw UsageError("the experiment min_cpu_platform needs a value",
                     {.help = "as in --experiments='min_cpu_platform=AMD Milan'"});
  }
  const std::string platform = flag.value_or(experiment.value_or(""));
  return platform == "Automatic" ? "" : platform;
}

void CheckFeatures(const PipelineOptions& options, const Workers& workers) {
  const MachineType& machine = workers.machine;
  if (Feature(options, "enable_prime") &&
      (!machine.name.empty() || !workers.min_cpu_platform.empty())) {
    throw UsageError(
        Formatted("--{} is not valid with enable_prime",
                  machine.name.empty() ? "min_cpu_platform" : "machine_type"),
        {.cause = "Dataflow Prime picks its own machines", .help = "leave one of the two out"});
  }
  for (const std::string_view feature : {"worker_accelerator", "enable_streaming_rightfitting"}) {
    if (!machine.arm || !Feature(options, feature)) continue;
    throw UsageError(Formatted("--machine_type {} is not valid with {}", machine.name, feature),
                     {.cause = "Arm workers have no GPUs and no right fitting",
                      .help = "choose an x86 machine type"});
  }
  const auto buckets = options.Experiment("gcsfuse_buckets");
  if (buckets && !storage::ParseBucketMounts(*buckets).empty() && workers.public_ips == false) {
    throw UsageError("gcsfuse_buckets is not valid without public IP addresses",
                     {.cause = "workers need external IPs to mount buckets",
                      .help = "give --use_public_ips, or read the files as gs:// paths"});
  }
}

void CheckForJobKind(const PipelineOptions& options, bool streaming, Workers& workers) {
  Warnings& warnings = workers.warnings;
  const bool on_disk = KeepsDataOnDisk(options, streaming);
  workers.streaming_engine = streaming && !on_disk;
  if (streaming && on_disk) {
    if (workers.machine.arm) {
      throw UsageError("disable_streaming_engine is not valid for " + workers.machine.name,
                       {.cause = "a streaming job on Arm needs Streaming Engine",
                        .help = "leave the experiment out"});
    }
    warnings.emplace_back("Dataflow may refuse a portable job without Streaming Engine");
  } else if (options.Experiment("streaming_boot_disk_size_gb")) {
    warnings.emplace_back(
        "streaming_boot_disk_size_gb is for streaming without Streaming Engine; --disk_size_gb "
        "sets this job's boot disk");
  }
  if (workers.streaming_engine && workers.disk.type_name().starts_with("pd-")) {
    warnings.emplace_back("Google advises against naming a Persistent Disk with Streaming Engine");
  }
  if (const std::int64_t usual = DefaultDiskGb(options, streaming);
      on_disk && workers.disk_gb < usual) {
    warnings.push_back(
        Formatted("this job shuffles on its workers' disks, which are slower below {} GB", usual));
  }
}

std::string CpuInfo() {
  std::string text;
  std::getline(std::ifstream("/proc/cpuinfo"), text, '\0');
  return text;
}

}  // namespace

Workers Workers::From(const PipelineOptions& options, std::optional<bool> streaming) {
  Workers workers;
  workers.machine = ParseMachineType(options.Get("machine_type"), workers.warnings);
  workers.public_ips = PublicIps(options);
  workers.min_cpu_platform = MinCpuPlatform(options);
  CheckFeatures(options, workers);
  if (!workers.min_cpu_platform.empty()) {
    CheckCpuPlatform(workers.min_cpu_platform, workers.machine, workers.warnings);
  }

  Disk& disk = workers.disk;
  disk = {.type = options.Get("worker_disk_type"),
          .size_gb = Number(options, "disk_size_gb"),
          .iops = Number(options, "disk_provisioned_iops"),
          .throughput_mibps = Number(options, "disk_provisioned_throughput_mibps")};
  if (disk.size_gb == 0) disk.size_gb.reset();  // Beam's way to ask for the default.
  const std::int64_t default_gb =
      streaming ? DefaultDiskGb(options, *streaming)
                : std::max(DefaultDiskGb(options, false), DefaultDiskGb(options, true));
  workers.disk_gb = disk.size_gb.value_or(default_gb);
  CheckDisk(disk, default_gb, workers.machine, workers.warnings);
  if (const auto size = options.Experiment("streaming_boot_disk_size_gb")) {
    constexpr std::string_view kFlag = "experiments streaming_boot_disk_size_gb";
    CheckDiskSize(kFlag, ParseNumber(kFlag, *size));
  }
  if (streaming) CheckForJobKind(options, *streaming, workers);
  return workers;
}

std::vector<std::string> ServiceOptions(const PipelineOptions& options) {
  std::vector<std::string> list = absl::StrSplit(options.Get("dataflow_service_options"),
                                                 absl::ByAnyChar(",\n"), absl::SkipEmpty());
  if (options.Experiment("enable_prime") && !std::ranges::contains(list, "enable_prime")) {
    list.emplace_back("enable_prime");
  }
  return list;
}

void Rehearse(const Workers& workers, PipelineOptions& options) {
  const std::string& platform = workers.min_cpu_platform;
  if (!platform.empty() && !MeetsCpuPlatform(platform, CpuInfo())) {
    Warn(Formatted("this machine's processor is not {} or a later one from that maker", platform));
  }
  const MachineType& machine = workers.machine;
  if (machine.name.empty() && !workers.disk.size_gb) return;

  options.disk_limit = workers.disk_gb * kGiB;
  const PipelineOptions host = WithMachineDefaults(options);
  if (machine.vcpus > 0) options.threads = std::min(host.threads, machine.vcpus);
  if (const std::uint64_t bytes = machine.memory_mb * kMiB; bytes > 0) {
    // As on a worker, the default is half of the memory. A job may want less than the default.
    options.memory_limit = std::min(options.memory_limit, bytes);
    options.memory_per_thread = bytes / 2 / std::max(options.threads, 2);
  }
  const PipelineOptions capped = WithMachineDefaults(options);
  Log(Formatted("rehearsing {}: at most {}, {} of memory and {} of spills",
                machine.name.empty() ? "a worker" : machine.name, CountOf(capped.threads, "thread"),
                FormatBytes(capped.memory_limit), FormatBytes(capped.disk_limit)));
}

}  // namespace joist::dataflow
