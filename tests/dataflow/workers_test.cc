#include "joist/dataflow/workers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <ranges>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/dataflow/cpu_platform.h"
#include "joist/launch/flags.h"
#include "joist/launch/main.h"

namespace joist::dataflow {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

// Flags are separated by " --", so that a value may hold a space.
PipelineOptions Options(std::string_view flags) {
  std::vector<std::string> arguments;
  for (const auto flag : std::views::split(flags.substr(2), std::string_view(" --"))) {
    arguments.push_back("--" + std::string(std::string_view(flag)));
  }
  PipelineOptions options;
  EXPECT_THAT(ParsePipelineOptions(arguments, options), IsEmpty());
  return options;
}

Workers Check(std::string_view flags) {
  const PipelineOptions options = Options(flags);
  return Workers::From(options, options.Get("streaming") == "true");
}

Error::Details Refusal(std::string_view flags) {
  try {
    Check(flags);
  } catch (const UsageError& error) {
    return error.details();
  }
  ADD_FAILURE() << flags << " was accepted";
  return {};
}

constexpr std::string_view kNearest = "the nearest valid value is ";

TEST(WorkersTest, JavaPythonAndGoSpellingsMeanTheSame) {
  for (const char* flags : {
           "--workerMachineType=n4-standard-4 --workerDiskType=hyperdisk-balanced --diskSizeGb=50 "
           "--diskProvisionedIOPS=4000 --diskProvisionedThroughput=200",
           "--machine_type=n4-standard-4 --worker_disk_type=hyperdisk-balanced --disk_size_gb=50 "
           "--disk_provisioned_iops=4000 --disk_provisioned_throughput_mibps=200",
           "--worker_machine_type=n4-standard-4 --disk_type=hyperdisk-balanced --disk-size-gb=50 "
           "--diskProvisionedIops=4000 --diskProvisionedThroughputMibps=200",
       }) {
    const Workers workers = Check(flags);
    EXPECT_EQ(workers.machine.name, "n4-standard-4");
    EXPECT_EQ(workers.disk.type, "hyperdisk-balanced");
    EXPECT_EQ(workers.disk.size_gb, 50);
    EXPECT_EQ(workers.disk.iops, 4000);
    EXPECT_EQ(workers.disk.throughput_mibps, 200);
    EXPECT_THAT(workers.warnings, IsEmpty());
  }
}

TEST(WorkersTest, AProgramsOwnFlagMayShareANameWithDataflows) {
  std::vector<std::string> words = {"program", "--label=cat", "--network=resnet", "--streaming"};
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  std::string seen;
  const auto build = [&](Pipeline& p) {
    seen = Formatted("{} {} {}", p.option("label", "none"), p.option("network"),
                     p.option("streaming"));
  };
  EXPECT_EQ(Main(static_cast<int>(argv.size()), argv.data(), build), 0);
  EXPECT_EQ(seen, "cat resnet true");
}

TEST(WorkersTest, AMachineTypeGivesItsSize) {
  const std::vector<std::tuple<std::string, int, std::int64_t>> machines = {
      {"n1-standard-1", 1, 3840},         {"n2-highmem-128", 128, 864 * 1024},
      {"c3-standard-4-lssd", 4, 16384},   {"t2a-standard-2", 2, 8192},
      {"custom-1-1024", 1, 1024},         {"custom-4-26624", 4, 26624},
      {"n2-custom-6-3072", 6, 3072},      {"n2-custom-2-32768-ext", 2, 32768},
      {"n2d-custom-48-24576", 48, 24576}, {"n4-custom-80-655360", 80, 655360},
      {"e2-custom-32-131072", 32, 131072}};
  for (const auto& [name, vcpus, mb] : machines) {
    const Workers workers = Check("--machine_type=" + name);
    EXPECT_EQ(workers.machine.vcpus, vcpus) << name;
    EXPECT_EQ(workers.machine.memory_mb, mb) << name;
    EXPECT_EQ(workers.machine.arm, name.starts_with("t2a")) << name;
    EXPECT_THAT(workers.warnings, IsEmpty()) << name;
  }
}

TEST(WorkersTest, AWrongValueGetsItsRuleAndTheNearestValidOne) {
  const std::string n4 = "--machine_type=n4-standard-2 --disk_size_gb=30 ";
  const std::vector<std::array<std::string, 3>> cases = {
      {"--machine_type=n2-custom-6-3000", "at least 512 MB", "n2-custom-6-3072"},
      {"--machine_type=n2-custom-6-4000", "multiple of 256", "n2-custom-6-4096"},
      {"--machine_type=n2-custom-34-34816", "multiple of 4", "n2-custom-36-34816"},
      {"--machine_type=n2-custom-2-32768", "-ext", "n2-custom-2-16384, or n2-custom-2-32768-ext"},
      {"--machine_type=n2d-custom-6-8192", "2, 4 or 8", "n2d-custom-8-8192"},
      {"--machine_type=custom-3-4096", "even", "custom-4-4096"},
      {"--machine_type=custom-2-1024", "at least 922", "custom-2-2048"},
      {"--machine_type=n4-custom-2-700000-ext", "640 GB", "n4-custom-2-655360-ext"},
      {"--machine_type=e2-custom-2-32768-ext", "no extended", "e2-custom-2-16384"},
      {"--machine_type=e2-custom-32-262144", "128 GB", "e2-custom-32-131072"},
      {"--machine_type=t2a-custom-4-8192", "no custom", "t2a-standard-4"},
      {"--machine_type=N2_Standard_4", "lower case", "n2-standard-4"},
      {"--machine_type=n2-highmem", "SERIES-CLASS-vCPUs", "n2-highmem-2"},
      {"--machine_type=n4a-standard-4", "T2A and C4A", "c4a-standard-4"},
      {"--disk_size_gb=25", "from 30", "30"},
      {"--disk_size_gb=70000", "65,536", "65536"},
      {"--experiments=streaming_boot_disk_size_gb=10", "from 30", "30"},
      {"--machine_type=n4-standard-2 --disk_type=pd-ssd", "N4", "hyperdisk-balanced"},
      {"--machine_type=c4a-standard-2 --disk_type=pd-balanced", "C4A", "hyperdisk-balanced"},
      {"--machine_type=c3-standard-4 --disk_type=pd-standard", "C3", "pd-balanced"},
      {"--machine_type=t2d-standard-4 --disk_type=hyperdisk-balanced", "T2D", "pd-balanced"},
      {n4 + "--disk_provisioned_iops=2999", "3,000", "3000"},
      {n4 + "--disk_provisioned_iops=15001", "30 GB", "15000"},
      {"--machine_type=n4-standard-2 --disk_provisioned_iops=13000", "25 GB", "12500"},
      {n4 + "--disk_provisioned_throughput_mibps=751", "3,000 IOPS", "750"},
      {n4 + "--disk_size_gb=400 --diskProvisionedIOPS=160000 --diskProvisionedThroughput=600",
       "from 625 to 2,400", "625"},
      {"--min_cpu_platform=milan", "exactly", "\"AMD Milan\""},
      {"--machine_type=n2-standard-2 --min_cpu_platform=AMD Milan", "Intel", "\"Intel Ice Lake\""},
      {"--machine_type=n2d-standard-2 --experiments=min_cpu_platform=AMD Genoa", "nothing newer",
       "\"AMD Milan\""},
  };
  for (const auto& [flags, rule, nearest] : cases) {
    const Error::Details refusal = Refusal(flags);
    EXPECT_THAT(refusal.cause, HasSubstr(rule)) << flags;
    EXPECT_EQ(refusal.help, std::string(kNearest) + nearest) << flags;
  }
}

TEST(WorkersTest, OptionsThatConflictAreRefused) {
  const std::vector<std::array<std::string, 2>> cases = {
      {"--disk_type=pd-sdd", "no such disk type"},
      {"--disk_type=pd-ssd --disk_provisioned_iops=4000", "only hyperdisk-balanced"},
      {"--machine_type=e2-standard-2 --min_cpu_platform=Intel Skylake", "E2"},
      {"--machine_type=n2-standard-2 --dataflow_service_options=enable_prime", "Prime"},
      {"--experiments=enable_prime,min_cpu_platform=AMD Milan", "Prime"},
      {"--machine_type=t2a-standard-2 --dataflow_service_options=worker_accelerator=type:x", "GPU"},
      {"--machine_type=t2a-standard-2 --streaming --experiments=disable_streaming_engine", "Arm"},
      {"--experiments=gcsfuse_buckets=abc;def:rw --no_use_public_ips", "external IPs"},
      {"--experiments=gcsfuse_buckets=abc --usePublicIps=false", "external IPs"},
  };
  for (const auto& [flags, rule] : cases) EXPECT_THAT(Refusal(flags).cause, HasSubstr(rule));
}

TEST(WorkersTest, WhatMayWorkOnlyWarns) {
  const std::vector<std::array<std::string, 2>> cases = {
      {"--machine_type=n9-standard-8", "not known here"},
      {"--machine_type=a2-highgpu-1g", "not known here"},
      {"--machine_type=n4d-custom-4-8192", "not known here"},
      {"--machine_type=n2-standard-5", "n2-standard-4"},
      {"--machine_type=n2-standrd-4", "n2-standard-4"},
      {"--machine_type=e2-micro", "billed as 2 vCPUs"},
      {"--machine_type=g1-small", "billed as 1 vCPU"},
      {"--machine_type=n2-custom-2-4096-ext", "no extended memory"},
      {"--machine_type=n2-custom-128-131072", "up to 80"},
      {"--machine_type=n2-standard-96 --min_cpu_platform=Intel Cascade Lake", "Ice Lake"},
      {"--machine_type=n2-standard-2 --disk_type=hyperdisk-balanced", "by arrangement"},
      {"--disk_type=hyperdisk-balanced", "--machine_type"},
      {"--streaming --disk_type=pd-ssd", "Streaming Engine"},
      {"--streaming --experiments=streaming_boot_disk_size_gb=80", "--disk_size_gb"},
      {"--experiments=shuffle_mode=appliance --disk_size_gb=100", "below 250 GB"},
  };
  for (const auto& [flags, warning] : cases) {
    EXPECT_THAT(Check(flags).warnings, Contains(HasSubstr(warning))) << flags;
  }
}

TEST(WorkersTest, TheSuggestedCustomMachineIsValid) {
  EXPECT_TRUE(rc::check([] {
    const std::string name = Formatted(
        "{}custom-{}-{}{}", *rc::gen::element<std::string>("", "n2-", "n2d-", "n4-", "e2-"),
        *rc::gen::inRange(0, 140), *rc::gen::inRange(0, 1'000'000),
        *rc::gen::element<std::string>("", "-ext"));
    Warnings warnings;
    try {
      ParseMachineType(name, warnings);
    } catch (const UsageError& error) {
      const std::string names = error.details().help.substr(kNearest.size());
      for (const auto one : std::views::split(names, std::string_view(", or "))) {
        ParseMachineType(std::string_view(one), warnings);
      }
    }
  }));
}

TEST(WorkersTest, TheDefaultDiskDependsOnTheKindOfJob) {
  EXPECT_EQ(Check("--disk_size_gb=0").disk_gb, 25);
  EXPECT_EQ(Check("--experiments=shuffle_mode=appliance").disk_gb, 250);
  EXPECT_EQ(Check("--streaming").disk_gb, 30);
  EXPECT_EQ(Check("--streaming --experiments=disable_streaming_engine").disk_gb, 400);
  const auto options = Options("--machine_type=n4-standard-2 --disk_provisioned_iops=13000");
  EXPECT_NO_THROW(Workers::From(options, std::nullopt));
}

PipelineOptions Rehearsed(std::string_view flags) {
  PipelineOptions options = Options(flags);
  Rehearse(Check(flags), options);
  return WithMachineDefaults(options);
}

TEST(RehearsalTest, AWorkerCapsThreadsMemoryAndSpills) {
  const PipelineOptions small = Rehearsed("--machine_type=custom-1-1024 --disk_size_gb=40");
  EXPECT_EQ(small.threads, 1);
  EXPECT_EQ(small.memory_limit, 512 * kMiB);
  EXPECT_EQ(small.disk_limit, 40 * kGiB);

  const PipelineOptions greedy =
      Rehearsed("--machine_type=e2-small --threads=8 --memory-limit=9GB");
  EXPECT_EQ(greedy.threads, 2);
  EXPECT_EQ(greedy.memory_limit, 2 * kGiB);
  EXPECT_EQ(greedy.disk_limit, 25 * kGiB);
}

TEST(RehearsalTest, ALargeWorkerRaisesNothing) {
  const PipelineOptions host = WithMachineDefaults({});
  const PipelineOptions large = Rehearsed("--machine_type=c3d-highmem-360");
  EXPECT_EQ(large.threads, host.threads);
  EXPECT_EQ(large.memory_limit, host.memory_limit);
  EXPECT_EQ(Rehearsed("--threads=1").disk_limit, 0);
}

TEST(RehearsalTest, AHostIsJudgedByMakerAndGeneration) {
  const std::string rome = "vendor_id\t: AuthenticAMD\nmodel\t\t: 49\nflags\t\t: avx avx2 clwb\n";
  EXPECT_TRUE(MeetsCpuPlatform("AMD Rome", rome));
  EXPECT_FALSE(MeetsCpuPlatform("AMD Milan", rome));
  EXPECT_FALSE(MeetsCpuPlatform("Intel Haswell", rome));
  EXPECT_FALSE(MeetsCpuPlatform("Ampere Altra", rome));

  const std::string sapphire =
      "vendor_id\t: GenuineIntel\nmodel\t\t: 143\nmodel name\t: Xeon\nflags\t\t: avx512f "
      "amx_tile\n";
  EXPECT_TRUE(MeetsCpuPlatform("Intel Skylake", sapphire));
  EXPECT_TRUE(MeetsCpuPlatform("Intel Sapphire Rapids", sapphire));
  EXPECT_FALSE(MeetsCpuPlatform("Intel Emerald Rapids", sapphire));
  EXPECT_TRUE(MeetsCpuPlatform("Ampere Altra", "Features\t: fp asimd asimddp\n"));
}

}  // namespace
}  // namespace joist::dataflow
