#include "joist/launch/flags.h"

#include <charconv>
#include <optional>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"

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

void CheckRunner(const std::string& runner) {
  const std::string name = CanonicalFlag(runner);
  if (name == "directrunner" || name == "direct") return;
  throw UsageError(Formatted("there is no runner \"{}\"", runner),
                   {.help = "DirectRunner runs the pipeline on this machine"});
}

}  // namespace

std::vector<std::string> ParsePipelineOptions(std::vector<std::string> arguments,
                                              PipelineOptions& options) {
  if (const auto runner = Take(arguments, "runner")) CheckRunner(*runner);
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
  if (const auto dry_run = Take(arguments, "dry-run", /*is_switch=*/true)) {
    if (*dry_run != "true" && *dry_run != "false") {
      throw UsageError(Formatted("--dry-run takes true or false, not \"{}\"", *dry_run));
    }
    options.dry_run = *dry_run == "true";
  }
  return arguments;
}

std::string_view PipelineOptionsHelp() {
  return "  --runner NAME        DirectRunner, which runs on this machine (the default)\n"
         "  --threads N          cores to use (default: all)\n"
         "  --memory-limit SIZE  such as 512MB; more goes to disk (default: half of memory)\n"
         "  --temp-folder DIR    where it goes (default: $TMPDIR or /var/tmp)\n"
         "  --max-attempts N     how often a failing bundle is tried (default: 4)\n"
         "  --dry-run            print the steps and their stages, and run nothing\n";
}

}  // namespace joist
