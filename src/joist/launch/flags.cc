#include "joist/launch/flags.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <ranges>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/units.h"
#include "joist/launch/beam_options.h"

namespace joist {
namespace {

constexpr std::uint64_t kSmallestMemoryLimit = 16 * kMiB;
constexpr int kMostThreads = 1024;

// The last value of a flag counts.
std::optional<std::string> Take(std::vector<std::string>& arguments, std::string_view name,
                                bool is_switch = false) {
  std::vector<std::string> values = TakeFlag(arguments, name, is_switch);
  return values.empty() ? std::nullopt : std::optional(std::move(values.back()));
}

int ParseCount(std::string_view flag, const std::string& text, int most) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 1 || count > most) {
    throw UsageError(Formatted("--{} takes a number from 1 to {}, not \"{}\"", flag, most, text));
  }
  return count;
}

std::uint64_t ParseMemoryLimit(const std::string& text) {
  const std::uint64_t bytes = ParseBytes(text);
  if (bytes >= kSmallestMemoryLimit) return bytes;
  throw UsageError(Formatted("--memory-limit {} is below the smallest, {}", text,
                             FormatBytes(kSmallestMemoryLimit)),
                   {.help = "give a unit, as in 512MB"});
}

std::string ParseSwitch(std::string_view flag, const std::string& text) {
  if (std::string value = CanonicalFlag(text); value == "true" || value == "false") return value;
  throw UsageError(Formatted("--{} takes true or false, not \"{}\"", flag, text));
}

RunnerKind ParseRunner(const std::string& runner) {
  constexpr std::array<std::pair<std::string_view, RunnerKind>, 5> kRunners = {{
      {"DirectRunner", RunnerKind::kEmbedded},
      {"PortableRunner", RunnerKind::kPortable},
      {"FlinkRunner", RunnerKind::kFlink},
      {"SparkRunner", RunnerKind::kSpark},
      {"DataflowRunner", RunnerKind::kDataflow},
  }};
  const std::string given = CanonicalFlag(runner);
  if (given == "universal") return RunnerKind::kPortable;  // Go's name.
  for (const auto& [name, kind] : kRunners) {
    if (CanonicalFlag(name) == given || CanonicalFlag(name) == given + "runner") return kind;
  }
  throw UsageError(Formatted("there is no runner \"{}\"", runner),
                   {.help = Suggest(runner, std::views::keys(kRunners))});
}

void TakeBeamOptions(std::vector<std::string>& arguments, PipelineOptions& options) {
  for (const std::string& setting : TakeFlag(arguments, "runner-option")) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError(Formatted("--runner_option takes NAME=VALUE, not \"{}\"", setting));
    }
    options.Set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  for (const BeamOption& option : kBeamOptions) {
    const std::string_view name = option.names.substr(0, option.names.find(' '));
    for (const auto spelling : std::views::split(option.names, ' ')) {
      const bool is_switch = option.kind == BeamOption::kSwitch;
      for (std::string& value : TakeFlag(arguments, std::string_view(spelling), is_switch)) {
        if (is_switch) value = ParseSwitch(name, value);
        if (option.kind == BeamOption::kCount) ParseCount(name, value, 1'000'000);
        if (const auto earlier = options.Find(name); earlier && option.kind == BeamOption::kLines) {
          value.insert(0, *earlier + '\n');
        }
        options.Set(name, std::move(value));
      }
    }
  }
  for (const std::string_view spelling : {"experiments", "experiment"}) {
    for (const std::string& list : TakeFlag(arguments, spelling)) {
      for (const auto item : std::views::split(list, ',')) {
        if (!item.empty()) options.experiments.emplace_back(std::string_view(item));
      }
    }
  }
}

}  // namespace

std::vector<std::string> ParsePipelineOptions(std::vector<std::string> arguments,
                                              PipelineOptions& options) {
  if (const auto runner = Take(arguments, "runner")) options.runner = ParseRunner(*runner);
  TakeBeamOptions(arguments, options);
  if (const auto threads = Take(arguments, "threads")) {
    options.threads = ParseCount("threads", *threads, kMostThreads);
  }
  if (const auto attempts = Take(arguments, "max-attempts")) {
    options.max_attempts = ParseCount("max-attempts", *attempts, 100);
  }
  if (const auto limit = Take(arguments, "memory-limit")) {
    options.memory_limit = ParseMemoryLimit(*limit);
  }
  if (const auto folder = Take(arguments, "temp-folder")) options.temp_folder = *folder;
  if (options.temp_folder.contains("://")) {
    throw UsageError("--temp-folder takes a folder on this machine, not " + options.temp_folder);
  }
  if (const auto dry_run = Take(arguments, "dry-run", /*is_switch=*/true)) {
    options.dry_run = ParseSwitch("dry-run", *dry_run) == "true";
  }
  return arguments;
}

std::vector<std::string> PipelineOptionNames() {
  std::vector<std::string> names = {"runner",      "threads", "max_attempts", "memory_limit",
                                    "temp_folder", "dry_run", "experiments"};
  for (const BeamOption& option : kBeamOptions) {
    names.emplace_back(option.names.substr(0, option.names.find(' ')));
  }
  return names;
}

std::string_view PipelineOptionsHelp() {
  return "  --runner NAME        DirectRunner, which runs on this machine (the default),\n"
         "                       PortableRunner, FlinkRunner, SparkRunner or DataflowRunner;\n"
         "                       docs/runners.md has Beam's options for them\n"
         "  --threads N          cores to use (default: all)\n"
         "  --memory-limit SIZE  such as 512MB; more goes to disk (default: half of memory)\n"
         "  --temp-folder DIR    where it goes (default: $TMPDIR or /var/tmp)\n"
         "  --billing-project ID who pays for a requester-pays bucket\n"
         "  --max-attempts N     how often a failing bundle is tried (default: 4)\n"
         "  --dry-run            print the steps and their stages, and run nothing\n";
}

bool IsWorkerCommand(const std::vector<std::string>& arguments) {
  return (!arguments.empty() && arguments.front() == "worker") ||
         std::ranges::any_of(arguments, [](const std::string& argument) {
           return argument.starts_with("--provision_endpoint");
         });
}

}  // namespace joist
