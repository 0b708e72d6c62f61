#include "joist/mount/flag_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "joist/base/format.h"
#include "joist/base/units.h"

namespace joist::mount {
namespace {

using Text = const std::string&;
using CredentialsKind = storage::Credentials::Kind;

bool Switch(Text text) {
  if (bool on = false; absl::SimpleAtob(text, &on)) return on;
  throw UsageError("it is true or false");
}

std::int64_t Number(Text text, std::int64_t least, std::int64_t most = INT_MAX) {
  std::int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return number;
  throw UsageError(Formatted("it is a whole number from {} to {}", least, most));
}

Clock::duration Ttl(Text text) {
  const std::int64_t seconds = Number(text, -1, INT64_MAX);
  return seconds < 0 || seconds > kForever / std::chrono::seconds(1)
             ? kForever
             : std::chrono::seconds(seconds);
}

Clock::duration Duration(Text text) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration) || duration < absl::ZeroDuration()) {
    throw UsageError("it is a duration such as 30s or 1h30m");
  }
  return std::min<Clock::duration>(absl::ToChronoNanoseconds(duration), kForever);
}

std::uint64_t Megabytes(Text text) {
  const std::int64_t count = Number(text, -1);
  return count < 0 ? kUnlimited : count * kMiB;
}

mode_t Mode(Text text) {
  const std::string digits = text.starts_with("0o") ? text.substr(2) : text;
  mode_t mode = 0;
  const auto [end, failure] =
      std::from_chars(digits.data(), digits.data() + digits.size(), mode, 8);
  if (failure == std::errc() && *end == '\0' && mode <= 0777) return mode;
  throw UsageError("it is an octal mode such as 644");
}

unsigned Id(Text text, unsigned own) {
  const std::int64_t id = Number(text, -1, UINT_MAX - 1);
  return id < 0 ? own : static_cast<unsigned>(id);
}

// Absolute, because the server leaves the folder that it starts in.
std::string Path(Text text) {
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr) return home + text.substr(1);
  return text.empty() ? text : std::filesystem::absolute(text).string();
}

std::size_t Choice(Text text, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, absl::AsciiStrToLower(text));
  if (found != choices.end()) return found - choices.begin();
  std::string all;
  for (const std::string_view choice : choices)
    all += Formatted("{}{}", all.empty() ? "" : ", ", choice);
  throw UsageError("joist mount has only " + all);
}

void AlwaysOn(Settings& /*settings*/, Text text) {
  if (!Switch(text)) throw UsageError("joist mount always does this, and cannot switch it off");
}

void ApplyProfile(Settings& settings, Text text) {
  if (text.empty()) return;
  const std::size_t profile = Choice(text, {"aiml-training", "aiml-serving", "aiml-checkpointing"});
  settings.metadata_ttl = kForever;
  settings.negative_ttl = {};
  settings.cache_on_range_read = profile > 0;
  if (profile == 1) settings.listing_ttl = kForever;
}

void ApplyOnlyDir(Settings& settings, Text text) {
  const std::string path = (std::filesystem::path("/" + text) / "").lexically_normal();
  settings.only_dir = path.substr(std::min(path.find_first_not_of('/'), path.size()));
}

void ApplySeverity(Settings& settings, Text text) {
  const std::size_t level = Choice(text, {"trace", "debug", "info", "warning", "error", "off"});
  settings.log.severity = static_cast<Severity>(std::max<std::size_t>(level, 1) - 1);
}

void ApplyMemoryLimit(Settings& settings, Text text) {
  settings.memory_limit = ParseBytes(text);
  if (settings.memory_limit < 64 * kMiB) throw UsageError("it is at least 64MB");
}

constexpr auto kFlags = std::to_array<Flag>({
    {"profile", "profile", "NAME", "aiml-training, aiml-serving or aiml-checkpointing", ApplyProfile},
    {"foreground", "foreground", "", "Stay until the mount ends",
     [](Settings& s, Text t) { s.foreground = Switch(t); }},
    {"only-dir", "only-dir", "PATH", "Mount only this folder of the bucket", ApplyOnlyDir},
    {"uid", "file-system.uid", "N", "The owner of all files [you]",
     [](Settings& s, Text t) { s.uid = Id(t, getuid()); }},
    {"gid", "file-system.gid", "N", "Their group [yours]",
     [](Settings& s, Text t) { s.gid = Id(t, getgid()); }},
    {"file-mode", "file-system.file-mode", "OCTAL", "The mode of all files [644]",
     [](Settings& s, Text t) { s.file_mode = Mode(t); }},
    {"dir-mode", "file-system.dir-mode", "OCTAL", "The mode of all folders [755]",
     [](Settings& s, Text t) { s.dir_mode = Mode(t); }},
    {"rename-dir-limit", "file-system.rename-dir-limit", "N",
     "Rename no folder with more objects [no limit]",
     [](Settings& s, Text t) { s.rename_dir_limit = Number(t, 0, INT64_MAX); }},
    {"memory-limit", "memory-limit", "SIZE", "For buffers and metadata [1/16 of the machine's]",
     ApplyMemoryLimit},
    {"temp-dir", "file-system.temp-dir", "DIR", "For files being written [$TMPDIR or /var/tmp]",
     [](Settings& s, Text t) { s.temp_dir = Path(t); }},
    {"enable-streaming-writes", "write.enable-streaming-writes", "",
     "Upload large files in parts, as they are written [true]",
     [](Settings& s, Text t) { s.streaming_writes = Switch(t); }},
    {"max-read-ahead-kb", "file-system.max-read-ahead-kb", "N",
     "The kernel's own read-ahead, for root [128]",
     [](Settings& s, Text t) { s.kernel_read_ahead_kb = Number(t, 0); }},

    {"metadata-cache-ttl-secs", "metadata-cache.ttl-secs", "N",
     "How long what is known of a name is trusted; -1 for ever [60]",
     [](Settings& s, Text t) { s.metadata_ttl = Ttl(t); }},
    {"stat-cache-ttl", "metadata-cache.deprecated-stat-cache-ttl", "TIME", "An older name for it",
     [](Settings& s, Text t) { s.metadata_ttl = Duration(t); }},
    {"type-cache-ttl", "metadata-cache.deprecated-type-cache-ttl", "TIME", "Another",
     [](Settings& s, Text t) { s.metadata_ttl = Duration(t); }},
    {"metadata-cache-negative-ttl-secs", "metadata-cache.negative-ttl-secs", "N",
     "The same for a name's absence [5]", [](Settings& s, Text t) { s.negative_ttl = Ttl(t); }},
    {"kernel-list-cache-ttl-secs", "file-system.kernel-list-cache-ttl-secs", "N",
     "The same for a listing [0]", [](Settings& s, Text t) { s.listing_ttl = Ttl(t); }},
    {"stat-cache-max-size-mb", "metadata-cache.stat-cache-max-size-mb", "N",
     "Memory for metadata [-1: half of --memory-limit]",
     [](Settings& s, Text t) { s.metadata_bytes = Megabytes(t); }},
    {"type-cache-max-size-mb", "metadata-cache.type-cache-max-size-mb", "-1",
     "Kinds have no limit apart from that", [](Settings& /*s*/, Text t) { Choice(t, {"-1"}); }},

    {"cache-dir", "cache-dir", "DIR", "Keep the files that are read on this disk",
     [](Settings& s, Text t) { s.cache_dir = Path(t); }},
    {"file-cache-max-size-mb", "file-cache.max-size-mb", "N",
     "The size of that cache [-1: 90% of the free space]",
     [](Settings& s, Text t) { s.cache_bytes = Megabytes(t); }},
    {"file-cache-cache-file-for-range-read", "file-cache.cache-file-for-range-read", "",
     "Cache all of a file when a part is read",
     [](Settings& s, Text t) { s.cache_on_range_read = Switch(t); }},

    {"key-file", "gcs-auth.key-file", "FILE", "A service account's key [default credentials]",
     [](Settings& s, Text t) {
       if (!t.empty()) s.service.credentials = {CredentialsKind::kKeyFile, Path(t)};
     }},
    {"anonymous-access", "gcs-auth.anonymous-access", "", "Use no credentials",
     [](Settings& s, Text t) {
       if (Switch(t)) s.service.credentials = {CredentialsKind::kNone};
     }},
    {"billing-project", "gcs-connection.billing-project", "ID", "Who pays, where the requester does",
     [](Settings& s, Text t) { s.service.billing_project = t; }},
    {"custom-endpoint", "gcs-connection.custom-endpoint", "URL", "In place of Cloud Storage's",
     [](Settings& s, Text t) { s.service.endpoint = t; }},
    {"client-protocol", "gcs-connection.client-protocol", "http1", "The only one",
     [](Settings& /*s*/, Text t) { Choice(t, {"http1"}); }},
    {"max-retry-attempts", "gcs-retries.max-retry-attempts", "N", "For each request; 0 for no end [10]",
     [](Settings& s, Text t) {
       const auto attempts = static_cast<int>(Number(t, 0));
       s.service.retries.attempts = attempts == 0 ? INT_MAX : attempts;
     }},
    {"max-retry-sleep", "gcs-retries.max-retry-sleep", "TIME", "The longest pause between them [10s]",
     [](Settings& s, Text t) {
       storage::Retries& retries = s.service.retries;
       retries.longest_pause = std::chrono::ceil<std::chrono::milliseconds>(Duration(t));
       retries.first_pause = std::min(retries.first_pause, retries.longest_pause);
     }},

    {"log-file", "logging.file-path", "FILE", "[standard error in the foreground, else syslog]",
     [](Settings& s, Text t) { s.log.file = Path(t); }},
    {"log-format", "logging.format", "NAME", "text or json [text]",
     [](Settings& s, Text t) { s.log.json = Choice(t, {"text", "json"}) == 1; }},
    {"log-severity", "logging.severity", "NAME", "trace, debug, info, warning, error or off [info]",
     ApplySeverity},

    {"implicit-dirs", "implicit-dirs", "", "Always on", AlwaysOn},
    {"ignore-interrupts", "file-system.ignore-interrupts", "", "Always on", AlwaysOn},
    {"enable-buffered-read", "read.enable-buffered-read", "", "Always on", AlwaysOn},
    {"file-cache-enable-parallel-downloads", "file-cache.enable-parallel-downloads", "", "Always on", AlwaysOn},
    {"file-cache-enable-crc", "file-cache.enable-crc", "", "Always on", AlwaysOn},
});

}  // namespace

std::span<const Flag> AllFlags() { return kFlags; }

}  // namespace joist::mount
