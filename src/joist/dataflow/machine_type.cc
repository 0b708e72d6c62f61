#include "joist/dataflow/machine_type.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"

namespace joist::dataflow {
namespace {

constexpr std::string_view kFlag = "machine_type";
constexpr std::int64_t kMemoryStepMb = 256;

// The machines named PREFIX-vCPUs.
struct Predefined {
  std::string_view prefix;
  double gb_per_vcpu;
  std::vector<int> vcpus;
};

const std::vector<Predefined>& PredefinedTypes() {
  static const std::vector<Predefined> types = {
      {"n1-standard", 3.75, {1, 2, 4, 8, 16, 32, 64, 96}},
      {"n1-highmem", 6.5, {2, 4, 8, 16, 32, 64, 96}},
      {"n1-highcpu", 0.9, {2, 4, 8, 16, 32, 64, 96}},
      {"e2-standard", 4, {2, 4, 8, 16, 32}},
      {"e2-highmem", 8, {2, 4, 8, 16}},
      {"e2-highcpu", 1, {2, 4, 8, 16, 32}},
      {"n2-standard", 4, {2, 4, 8, 16, 32, 48, 64, 80, 96, 128}},
      {"n2-highmem", 8, {2, 4, 8, 16, 32, 48, 64, 80, 96, 128}},
      {"n2-highcpu", 1, {2, 4, 8, 16, 32, 48, 64, 80, 96}},
      {"n2d-standard", 4, {2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224}},
      {"n2d-highmem", 8, {2, 4, 8, 16, 32, 48, 64, 80, 96}},
      {"n2d-highcpu", 1, {2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224}},
      {"n4-standard", 4, {2, 4, 8, 16, 32, 48, 64, 80}},
      {"n4-highmem", 8, {2, 4, 8, 16, 32, 48, 64, 80}},
      {"n4-highcpu", 2, {2, 4, 8, 16, 32, 48, 64, 80}},
      {"c2-standard", 4, {4, 8, 16, 30, 60}},
      {"c2d-standard", 4, {2, 4, 8, 16, 32, 56, 112}},
      {"c2d-highmem", 8, {2, 4, 8, 16, 32, 56, 112}},
      {"c2d-highcpu", 2, {2, 4, 8, 16, 32, 56, 112}},
      {"c3-standard", 4, {4, 8, 22, 44, 88, 176}},
      {"c3-highmem", 8, {4, 8, 22, 44, 88, 176}},
      {"c3-highcpu", 2, {4, 8, 22, 44, 88, 176}},
      {"c3d-standard", 4, {4, 8, 16, 30, 60, 90, 180, 360}},
      {"c3d-highmem", 8, {4, 8, 16, 30, 60, 90, 180, 360}},
      {"c3d-highcpu", 2, {4, 8, 16, 30, 60, 90, 180, 360}},
      {"c4-standard", 3.75, {2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288}},
      {"c4-highmem", 7.75, {2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288}},
      {"c4-highcpu", 2, {2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288}},
      {"t2d-standard", 4, {1, 2, 4, 8, 16, 32, 48, 60}},
      {"t2a-standard", 4, {1, 2, 4, 8, 16, 32, 48}},
      {"c4a-standard", 4, {1, 2, 4, 8, 16, 32, 48, 64, 72}},
      {"c4a-highmem", 8, {1, 2, 4, 8, 16, 32, 48, 64, 72}},
      {"c4a-highcpu", 2, {1, 2, 4, 8, 16, 32, 48, 64, 72}},
      {"g2-standard", 4, {4, 8, 12, 16, 24, 32, 48, 96}},
  };
  return types;
}

struct SharedCore {
  std::string_view name;
  int billed_vcpus;
  std::int64_t memory_mb;
};

constexpr auto kSharedCores = std::to_array<SharedCore>({{"f1-micro", 1, 614},
                                                         {"g1-small", 1, 1740},
                                                         {"e2-micro", 2, 1024},
                                                         {"e2-small", 2, 2048},
                                                         {"e2-medium", 2, 4096}});

// The machines named SERIES-custom-vCPUs-MB.
struct CustomFamily {
  std::string_view series;
  std::string_view vcpu_rule;
  bool (*allows)(int vcpus);
  int most_vcpus;
  std::int64_t least_mb_per_vcpu;
  std::int64_t most_mb_per_vcpu;
  std::int64_t most_gb;  // In all, even with -ext.
  bool extends;
};

constexpr bool Even(int vcpus) { return vcpus % 2 == 0; }

constexpr auto kCustomFamilies = std::to_array<CustomFamily>({
    {"n1", "1 vCPU, or an even number up to 96", [](int n) { return n == 1 || Even(n); }, 96, 922,
     6656, 624, true},
    {"n2", "an even number of vCPUs up to 32, or a multiple of 4 up to 80",
     [](int n) { return n % (n <= 32 ? 2 : 4) == 0; }, 128, 512, 8192, 864, true},
    {"n2d", "2, 4 or 8 vCPUs, or a multiple of 16 up to 96",
     [](int n) { return n == 2 || n == 4 || n == 8 || n % 16 == 0; }, 96, 512, 8192, 768, true},
    {"n4", "an even number of vCPUs up to 80", Even, 80, 2048, 8192, 640, true},
    {"e2", "an even number of vCPUs up to 32", Even, 32, 512, 8192, 128, false},
});

// A tie goes to the larger machine, which surely fits the job.
int Nearest(int wanted, const std::vector<int>& counts) {
  return std::ranges::min(counts, {}, [&](int n) { return std::pair(std::abs(n - wanted), -n); });
}

std::int64_t RoundToStep(std::int64_t mb) {
  return std::max((mb + kMemoryStepMb / 2) / kMemoryStepMb, std::int64_t{1}) * kMemoryStepMb;
}

std::string CustomName(std::string_view series, int vcpus, std::int64_t mb, bool extended) {
  return Formatted("{}custom-{}-{}{}", series == "n1" ? "" : std::string(series) + "-", vcpus, mb,
                   extended ? "-ext" : "");
}

void CheckCustom(const MachineType& machine, const CustomFamily& family, bool extended,
                 Warnings& warnings) {
  std::vector<int> counts;
  for (int n = 1; n <= family.most_vcpus; ++n) {
    if (family.allows(n)) counts.push_back(n);
  }
  const int vcpus = Nearest(machine.vcpus, counts);
  const std::int64_t least =
      (vcpus * family.least_mb_per_vcpu + kMemoryStepMb - 1) / kMemoryStepMb * kMemoryStepMb;
  const std::int64_t cap = family.most_gb * 1024;
  const std::int64_t plain_most = std::min(vcpus * family.most_mb_per_vcpu, cap);
  const std::int64_t most = extended && family.extends ? cap : plain_most;
  const std::int64_t mb = std::clamp(RoundToStep(machine.memory_mb), least, most);

  const std::string series = absl::AsciiStrToUpper(machine.series);
  std::string nearest = CustomName(machine.series, vcpus, mb, extended && mb > plain_most);
  const auto refuse = [&](const std::string& rule) {
    throw Invalid(kFlag, machine.name, Formatted("a custom {} machine has {}", series, rule),
                  nearest);
  };
  if (vcpus != machine.vcpus) refuse(std::string(family.vcpu_rule));
  if (extended && !family.extends) refuse("no extended memory");
  if (machine.memory_mb < least) {
    refuse(Formatted("at least {} MB for each vCPU", family.least_mb_per_vcpu));
  }
  if (machine.memory_mb > most && most == cap) refuse(Formatted("at most {} GB", family.most_gb));
  if (machine.memory_mb > most) {
    if (family.extends) {
      const std::int64_t wanted = std::min(RoundToStep(machine.memory_mb), cap);
      if (wanted > mb) nearest += ", or " + CustomName(machine.series, vcpus, wanted, true);
    }
    refuse(Formatted("at most {} MB for each vCPU{}", family.most_mb_per_vcpu,
                     family.extends ? ", unless its name ends in -ext" : ""));
  }
  if (mb != machine.memory_mb) refuse("a multiple of 256 MB of memory");

  if (extended && mb <= plain_most) {
    warnings.push_back(Formatted("{} needs no extended memory: use {}", machine.name, nearest));
  }
  if (machine.series == "n2" && vcpus > 80) {
    warnings.emplace_back("Google lists custom N2 machines only up to 80 vCPUs");
  }
}

void WarnUnknown(const MachineType& machine, const std::string& advice, Warnings& warnings) {
  warnings.push_back(Formatted("the machine type {} is not known here, and is passed on as it is{}",
                               machine.name, advice.empty() ? "" : "; " + advice));
}

std::optional<MachineType> ParseCustom(const std::string& name, Warnings& warnings) {
  static const RE2 pattern(
      R"((?:([a-z]+\d[a-z\d]*)-)?custom-(0|[1-9]\d{0,5})-(0|[1-9]\d{0,11})(-ext)?)");
  MachineType machine{.name = name};
  std::string extended;
  if (!RE2::FullMatch(name, pattern, &machine.series, &machine.vcpus, &machine.memory_mb,
                      &extended)) {
    return std::nullopt;
  }
  if (machine.series == "n1") {
    warnings.push_back(Formatted("Google spells {} as {}", name, name.substr(3)));
  }
  if (machine.series.empty()) machine.series = "n1";

  const auto family = std::ranges::find(kCustomFamilies, machine.series, &CustomFamily::series);
  if (family != kCustomFamilies.end()) {
    CheckCustom(machine, *family, !extended.empty(), warnings);
  } else if (IsOneOf(machine.series, "c2 c2d c3 c3d c4 c4a t2a t2d")) {
    const Predefined& standard =
        *std::ranges::find(PredefinedTypes(), machine.series + "-standard", &Predefined::prefix);
    throw Invalid(kFlag, name, absl::AsciiStrToUpper(machine.series) + " has no custom machines",
                  Formatted("{}-{}", standard.prefix, Nearest(machine.vcpus, standard.vcpus)));
  } else if (machine.vcpus == 0 || RoundToStep(machine.memory_mb) != machine.memory_mb) {
    throw Invalid(kFlag, name, "a custom machine has vCPUs, and a multiple of 256 MB of memory",
                  CustomName(machine.series, std::max(machine.vcpus, 1),
                             RoundToStep(machine.memory_mb), !extended.empty()));
  } else {
    WarnUnknown(machine, "", warnings);
  }
  return machine;
}

std::optional<MachineType> ParseSharedCore(const std::string& name, Warnings& warnings) {
  static const RE2 custom(R"(e2-custom-(micro|small|medium)-([1-9]\d{0,5}))");
  std::string size;
  std::int64_t mb = 0;
  const bool is_custom = RE2::FullMatch(name, custom, &size, &mb);
  const auto found =
      std::ranges::find(kSharedCores, is_custom ? "e2-" + size : name, &SharedCore::name);
  if (found == kSharedCores.end()) return std::nullopt;
  if (is_custom && RoundToStep(mb) != mb) {
    throw Invalid(kFlag, name, "a custom machine has a multiple of 256 MB of memory",
                  Formatted("e2-custom-{}-{}", size, RoundToStep(mb)));
  }
  warnings.push_back(Formatted(
      "{} shares a core: Dataflow's service level agreement does not cover it, and it is billed "
      "as {}",
      name, CountOf(found->billed_vcpus, "vCPU")));
  return MachineType{.name = name,
                     .series = name.substr(0, 2),
                     .vcpus = found->billed_vcpus,
                     .memory_mb = is_custom ? mb : found->memory_mb,
                     .shared_core = true};
}

std::optional<MachineType> ParsePredefined(const std::string& name, Warnings& warnings) {
  // The size counts vCPUs, or with a letter after it, accelerators.
  static const RE2 pattern(
      R"((([a-z]+\d[a-z\d]*)-[a-z\d]+)-([1-9]\d{0,3})([a-z]?)((?:-[a-z\d]+)*))");
  MachineType machine{.name = name};
  std::string prefix;
  std::string unit;
  std::string ending;
  int size = 0;
  if (name.contains("custom") || name.ends_with("-ext") ||
      !RE2::FullMatch(name, pattern, &prefix, &machine.series, &size, &unit, &ending)) {
    return std::nullopt;
  }
  if (unit.empty()) machine.vcpus = size;

  const auto known = std::ranges::find(PredefinedTypes(), prefix, &Predefined::prefix);
  if (known == PredefinedTypes().end()) {
    std::vector<std::string> siblings;
    for (const Predefined& type : PredefinedTypes()) {
      if (!type.prefix.starts_with(machine.series + "-")) continue;
      siblings.push_back(Formatted("{}-{}", type.prefix, Nearest(size, type.vcpus)));
    }
    WarnUnknown(machine, siblings.empty() ? "" : Suggest(name, siblings), warnings);
    return machine;
  }
  machine.memory_mb = std::llround(machine.vcpus * known->gb_per_vcpu * 1024);
  if (name == "n2-highmem-128") machine.memory_mb = 864 * 1024;
  const bool known_ending = ending.empty() || (IsOneOf(ending, "-lssd -metal") &&
                                               IsOneOf(machine.series, "c3 c3d c4 c4a"));
  if (!known_ending || !std::ranges::contains(known->vcpus, machine.vcpus)) {
    WarnUnknown(machine,
                Formatted("the nearest known is {}-{}", prefix, Nearest(size, known->vcpus)),
                warnings);
  }
  return machine;
}

[[noreturn]] void RefuseMalformed(const std::string& name) {
  std::string tidy = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  absl::StrReplaceAll({{"_", "-"}, {" ", "-"}, {".", "-"}}, &tidy);
  std::string nearest = "n2-standard-2";
  Warnings ignored;
  if (tidy != name) {
    nearest = ParseMachineType(tidy, ignored).name;
  } else if (name.contains("custom") || name.ends_with("-ext")) {
    nearest = "n2-custom-2-8192";
  } else {
    int size = 0;
    RE2::PartialMatch(name, R"(\D(\d{1,4})$)", &size);
    const std::string series = name.substr(0, name.find('-')) + "-";
    for (const Predefined& type : PredefinedTypes()) {
      const bool standard = type.prefix.starts_with(series) && type.prefix.ends_with("standard");
      if (!standard && !name.starts_with(type.prefix)) continue;
      nearest = Formatted("{}-{}", type.prefix, Nearest(size, type.vcpus));
    }
  }
  throw Invalid(
      kFlag, name,
      "a machine type is SERIES-CLASS-vCPUs or SERIES-custom-vCPUs-MB[-ext], in lower case",
      nearest);
}

}  // namespace

MachineType ParseMachineType(std::string_view name, Warnings& warnings) {
  if (name.empty()) return {};
  const std::string text(name);
  std::optional<MachineType> machine = ParseSharedCore(text, warnings);
  if (!machine) machine = ParseCustom(text, warnings);
  if (!machine) machine = ParsePredefined(text, warnings);
  if (!machine) RefuseMalformed(text);

  if (IsOneOf(machine->series, "n4a a4x")) {
    const Predefined& c4a =
        *std::ranges::find(PredefinedTypes(), "c4a-standard", &Predefined::prefix);
    throw Invalid(kFlag, name, "the only Arm series that Dataflow offers are T2A and C4A",
                  Formatted("{}-{}", c4a.prefix, Nearest(machine->vcpus, c4a.vcpus)));
  }
  machine->arm = IsOneOf(machine->series, "t2a c4a");
  return *std::move(machine);
}

}  // namespace joist::dataflow
