#include "joist/dataflow/disk.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"

namespace joist::dataflow {
namespace {

constexpr std::string_view kTypeFlag = "worker_disk_type";
constexpr std::string_view kIopsFlag = "disk_provisioned_iops";
constexpr std::string_view kThroughputFlag = "disk_provisioned_throughput_mibps";

constexpr std::string_view kHyperdisk = "hyperdisk-balanced";
constexpr std::array<std::string_view, 4> kTypes = {"pd-balanced", "pd-ssd", "pd-standard",
                                                    kHyperdisk};
constexpr std::int64_t kDefaultIops = 3'000;

struct Offer {
  std::string_view series;
  std::string_view types;  // The first is the one to suggest.
};

constexpr Offer kHyperdiskOnly = {"n4 n4d c4 c4a c4d m4 g4 a4", kHyperdisk};
constexpr std::string_view kHyperdiskByArrangement = "n1 n2 n2d e2 c2d";
constexpr auto kOffers = std::to_array<Offer>({
    {kHyperdiskByArrangement, "pd-balanced pd-ssd pd-standard hyperdisk-balanced"},
    {"f1 g1 c2 t2d t2a a2", "pd-balanced pd-ssd pd-standard"},
    {"g2", "pd-balanced pd-ssd"},
    {"c3 c3d m3 z3 a3", "pd-balanced pd-ssd hyperdisk-balanced"},
    kHyperdiskOnly,
});

void CheckType(const Disk& disk, const MachineType& machine, Warnings& warnings) {
  const std::string name = disk.type_name();
  if (!RE2::FullMatch(disk.type, R"(((\S+/)?projects/[^/]*/zones/[^/]*/diskTypes/)?[^/]+)")) {
    throw Invalid(kTypeFlag, disk.type, "a disk type is a name, or the whole path of one",
                  DiskTypePath({.type = name.empty() ? "pd-ssd" : name}, "PROJECT", "ZONE"));
  }
  if (!std::ranges::contains(kTypes, name)) {
    if (!RE2::FullMatch(name, "pd-extreme|hyperdisk-(extreme|throughput|ml|balanced-[a-z-]+)")) {
      throw UsageError(Formatted("--{} {} is not valid", kTypeFlag, disk.type),
                       {.cause = "there is no such disk type", .help = Suggest(name, kTypes)});
    }
    warnings.push_back(Formatted("Dataflow does not list the disk type {}", name));
    return;
  }
  const std::string series = absl::AsciiStrToUpper(machine.series);
  for (const Offer& offer : kOffers) {
    if (!IsOneOf(machine.series, offer.series) || IsOneOf(name, offer.types)) continue;
    throw Invalid(kTypeFlag, disk.type,
                  Formatted("{} machines take only {}", series,
                            absl::StrReplaceAll(offer.types, {{" ", ", "}})),
                  offer.types.substr(0, offer.types.find(' ')));
  }
  if (name != kHyperdisk) return;
  if (machine.name.empty()) {
    warnings.emplace_back(
        "the machine that Dataflow picks may not take hyperdisk-balanced: name a --machine_type");
  } else if (IsOneOf(machine.series, kHyperdiskByArrangement)) {
    warnings.push_back(
        Formatted("{} machines take hyperdisk-balanced only by arrangement with Google", series));
  }
}

void CheckPerformance(const Disk& disk, std::int64_t default_gb, const MachineType& machine,
                      Warnings& warnings) {
  const bool hyperdisk = disk.type.empty() ? IsOneOf(machine.series, kHyperdiskOnly.series)
                                           : disk.type_name() == kHyperdisk;
  if (!hyperdisk) {
    throw UsageError(Formatted("--{} is not valid for {}", disk.iops ? kIopsFlag : kThroughputFlag,
                               disk.type.empty() ? "the default disk" : disk.type_name()),
                     {.cause = "only hyperdisk-balanced has provisioned IOPS and throughput",
                      .help = "add --worker_disk_type hyperdisk-balanced, or leave this out"});
  }
  const std::int64_t gb = disk.size_gb.value_or(default_gb);
  const std::int64_t iops = disk.iops.value_or(kDefaultIops);
  CheckRange(kIopsFlag, iops, kDefaultIops, std::min<std::int64_t>(500 * gb, 160'000),
             Formatted("on a disk of {} GB, at 500 for each GB", FormatCount(gb)));
  const std::int64_t least = std::max<std::int64_t>(140, iops / 256);
  if (disk.throughput_mibps) {
    CheckRange(kThroughputFlag, *disk.throughput_mibps, least,
               std::min<std::int64_t>(2'400, iops / 4), Formatted("at {} IOPS", FormatCount(iops)));
  } else if (least > 140) {
    warnings.push_back(Formatted("{} IOPS need at least {} MiB/s, above the default: set --{}",
                                 FormatCount(iops), least, kThroughputFlag));
  }
  if (!disk.size_gb) {
    warnings.emplace_back("Compute Engine may want --disk_size_gb for a provisioned disk");
  }
}

}  // namespace

void CheckDiskSize(std::string_view flag, std::int64_t size_gb) {
  CheckRange(flag, size_gb, 30, 65'536, "GB");
}

void CheckDisk(const Disk& disk, std::int64_t default_gb, const MachineType& machine,
               Warnings& warnings) {
  if (disk.size_gb) CheckDiskSize("disk_size_gb", *disk.size_gb);
  if (!disk.type.empty()) CheckType(disk, machine, warnings);
  if (disk.iops || disk.throughput_mibps) CheckPerformance(disk, default_gb, machine, warnings);
}

std::string DiskTypePath(const Disk& disk, std::string_view project, std::string_view zone) {
  if (disk.type.empty() || disk.type.contains('/')) return disk.type;
  return Formatted("compute.googleapis.com/projects/{}/zones/{}/diskTypes/{}", project, zone,
                   disk.type);
}

}  // namespace joist::dataflow
