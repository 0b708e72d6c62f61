#include "joist/dataflow/cpu_platform.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/suggest.h"

namespace joist::dataflow {
namespace {

constexpr std::string_view kFlag = "min_cpu_platform";

struct Platform {
  std::string_view maker() const { return name.substr(0, name.find(' ')); }

  std::string_view name;
  std::string_view series;
  std::string_view feature;       // What /proc/cpuinfo lists from this generation on.
  std::string_view older_models;  // Those before it that have the feature too.
};

// Each maker's oldest comes first.
constexpr auto kPlatforms = std::to_array<Platform>({
    {"Intel Sandy Bridge", "n1", "avx"},
    {"Intel Ivy Bridge", "n1", "f16c"},
    {"Intel Haswell", "n1", "avx2"},
    {"Intel Broadwell", "n1 m1", "adx"},
    {"Intel Skylake", "n1 m1", "avx512f"},
    {"Intel Cascade Lake", "n2 c2 m2 a2 g2", "avx512_vnni"},
    {"Intel Ice Lake", "n2 m3", "avx512_vbmi2"},
    {"Intel Sapphire Rapids", "c3 h3 z3 a3", "amx_tile"},
    {"Intel Emerald Rapids", "n4 c4 m4 a4", "amx_tile", "143"},
    {"Intel Granite Rapids", "c4", "amx_tile", "143 207"},
    {"AMD Rome", "n2d", "clwb"},
    {"AMD Milan", "n2d t2d c2d", "vaes"},
    {"AMD Genoa", "c3d", "avx512f"},
    {"AMD Turin", "n4d c4d g4", "avx512_vp2intersect"},
    {"Ampere Altra", "t2a", "asimddp"},
    {"Google Axion", "c4a n4a", "sve2"},
    {"NVIDIA Grace", "a4x", "sve2"},
});

const Platform& Find(std::string_view name) {
  std::vector<std::string> names;
  for (const Platform& platform : kPlatforms) {
    if (platform.name == name) return platform;
    names.emplace_back(platform.name);
  }
  const std::string rule = "a CPU platform is named exactly as Compute Engine lists it";
  for (const std::string& known : names) {
    if (absl::EndsWithIgnoreCase(known, name)) throw Invalid(kFlag, name, rule, '"' + known + '"');
  }
  throw UsageError(Formatted("--{} {} is not valid", kFlag, name),
                   {.cause = rule, .help = Suggest(name, names)});
}

std::vector<const Platform*> Offered(const MachineType& machine) {
  std::vector<const Platform*> offered;
  for (const Platform& platform : kPlatforms) {
    if (IsOneOf(machine.series, platform.series)) offered.push_back(&platform);
  }
  const bool only_newest =
      (machine.series == "n1" && machine.vcpus > 64) ||
      (machine.series == "n2" && machine.vcpus >= 96) ||
      (machine.series == "c4" &&
       (machine.vcpus == 144 || machine.vcpus == 288 || machine.name.ends_with("-lssd")));
  return only_newest ? std::vector{offered.back()} : offered;
}

}  // namespace

void CheckCpuPlatform(std::string_view platform, const MachineType& machine, Warnings& warnings) {
  const Platform& wanted = Find(platform);
  if (machine.shared_core || machine.series == "e2") {
    throw Invalid(kFlag, platform, "E2 and shared-core machines have no choice of CPU platform",
                  "Automatic; or choose another series, such as N2");
  }
  if (platform == "AMD Rome") warnings.emplace_back("Google no longer lists AMD Rome");
  const std::vector<const Platform*> offered = Offered(machine);
  if (offered.empty()) return;

  const Platform& newest = *offered.back();
  const std::string series = absl::AsciiStrToUpper(machine.series);
  const std::string nearest = Formatted("\"{}\"", newest.name);
  if (wanted.maker() != newest.maker()) {
    throw Invalid(kFlag, platform,
                  Formatted("{} machines have {} processors", series, newest.maker()), nearest);
  }
  if (&wanted > &newest) {
    throw Invalid(kFlag, platform,
                  Formatted("{} offers nothing newer than {}", series, newest.name), nearest);
  }
  if (&wanted < offered.front()) {
    warnings.push_back(Formatted("{} starts at {}, so Compute Engine may refuse {} for it",
                                 machine.name, offered.front()->name, platform));
  }
}

bool MeetsCpuPlatform(std::string_view platform, const std::string& cpuinfo) {
  const auto field = [&](std::string_view name) {
    std::string value;
    RE2::PartialMatch(cpuinfo, Formatted(R"((?m)^{}\s*: (.*)$)", name), &value);
    return value;
  };
  const Platform& wanted = Find(platform);
  const std::string_view maker = wanted.maker();
  // An Arm processor's description names no vendor, and calls its flags features.
  if (maker != "Intel" && maker != "AMD") return IsOneOf(wanted.feature, field("Features"));
  return field("vendor_id").contains(maker) && IsOneOf(wanted.feature, field("flags")) &&
         !IsOneOf(field("model"), wanted.older_models);
}

std::string CpuPlatformLogFilter(std::string_view platform, std::string_view job_id) {
  return Formatted(R"(resource.type="gce_instance" protoPayload.request.minCpuPlatform="{}" "{}")",
                   platform, job_id);
}

}  // namespace joist::dataflow
