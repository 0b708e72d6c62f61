#include "joist/dataflow/job_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <re2/re2.h>

#include <cstdlib>
#include <random>
#include <ranges>

#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/base/yaml.h"
#include "joist/dataflow/rules.h"
#include "joist/storage/bucket.h"
#include "joist/storage/path.h"

namespace joist::dataflow {
namespace {

constexpr std::size_t kMostLabels = 64;

std::string Required(const PipelineOptions& options, std::string_view name, const char* variable,
                     std::string_view what) {
  const char* fallback = std::getenv(variable);
  std::string value = options.Get(name, fallback == nullptr ? "" : fallback);
  if (!value.empty()) return value;
  throw UsageError(Formatted("DataflowRunner needs --{} or ${}", name, variable),
                   {.help = std::string(what)});
}

// In lower case, with "-" for all but letters and digits, and a letter first.
std::string Tidy(std::string_view text, std::size_t longest) {
  std::string tidy = absl::AsciiStrToLower(text);
  RE2::GlobalReplace(&tidy, "[^a-z0-9]+", "-");
  RE2::Replace(&tidy, "^-", "");
  if (tidy.empty() || !absl::ascii_isalpha(tidy.front())) tidy.insert(0, "job-");
  tidy.resize(std::min(tidy.size(), longest));
  if (tidy.ends_with('-')) tidy.pop_back();
  return tidy;
}

void CheckPlaces(const PipelineOptions& options, const JobSettings& job) {
  if (!RE2::FullMatch(job.project, "[a-z][-a-z0-9:.]+[a-z0-9]")) {
    throw UsageError(Formatted("--project {} is not valid", job.project),
                     {.help = "give the project's ID, in lower case, and not its name or number"});
  }
  for (const std::string_view flag : {"region", "worker_region"}) {
    const std::string value = flag == "region" ? job.region : options.Get(flag);
    if (value.empty() || RE2::FullMatch(value, R"([a-z]+(-[a-z]+)+\d+)")) continue;
    std::string nearest = "us-central1";
    RE2::PartialMatch(Tidy(value, 63), R"(^([a-z]+(?:-[a-z]+)+\d+))", &nearest);
    throw Invalid(flag, value, "a region is in lower case, and has no zone's letter", nearest);
  }
  const std::string zone = options.Get("worker_zone");
  if (!zone.empty() && options.Find("worker_region")) {
    throw UsageError("give --worker_zone or --worker_region, not both");
  }
  if (!zone.empty() && !RE2::FullMatch(zone, R"([a-z]+(-[a-z]+)+\d+-[a-z\d]+)")) {
    throw Invalid("worker_zone", zone, "a zone is a region and a letter", job.region + "-b");
  }
}

// Either location stands in for the other.
std::string Location(const PipelineOptions& options, std::string_view flag,
                     std::string_view other) {
  const std::string_view given = options.Find(flag) ? flag : other;
  const std::string path = options.Get(given);
  if (path.empty()) throw UsageError("DataflowRunner needs --temp_location gs://BUCKET/FOLDER");
  std::string bucket;
  if (!RE2::FullMatch(path, "gs://([^/]+)(?:/.*)?", &bucket)) {
    throw UsageError(
        Formatted("--{} {} is not valid", given, path),
        {.cause = "workers read it from Cloud Storage", .help = "give gs://BUCKET/FOLDER"});
  }
  if (const std::string fault(storage::BucketNameFault(bucket)); !fault.empty()) {
    throw UsageError(Formatted("--{} {} is not valid", given, path), {.cause = fault});
  }
  return path;
}

std::string Choice(const PipelineOptions& options, std::string_view flag,
                   const std::map<std::string, std::string>& choices) {
  const auto value = options.Find(flag);
  if (!value) return "";
  for (const auto& [name, in_api] : choices) {
    if (absl::AsciiStrToUpper(*value) == name || *value == in_api) return in_api;
  }
  throw UsageError(Formatted("--{} {} is not valid", flag, *value),
                   {.help = Suggest(*value, std::views::keys(choices))});
}

// Python repeats KEY=VALUE; Java and Go give a JSON object.
std::map<std::string, std::string> Labels(const PipelineOptions& options) {
  std::map<std::string, std::string> labels;
  const std::string given = options.Get("labels");
  for (const std::string_view item : absl::StrSplit(given, '\n', absl::SkipEmpty())) {
    if (item.starts_with('{')) {
      const YamlNode object = YamlNode::Parse({.name = "--labels", .text = std::string(item)});
      for (const auto& [key, value] : object.entries()) labels[key.AsString()] = value.AsString();
      continue;
    }
    for (const std::string_view label : absl::StrSplit(item, ',', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(label, absl::MaxSplits('=', 1));
      labels[parts.first] = parts.second;
    }
  }
  if (labels.size() > kMostLabels) throw UsageError("a job has at most 64 labels");
  const RE2 word(R"([\p{Ll}\p{Lo}\p{N}_-]{0,63})");
  for (const auto& [key, value] : labels) {
    const bool good_key = RE2::FullMatch(key, word) && RE2::PartialMatch(key, R"(^[\p{Ll}\p{Lo}])");
    const bool good_value = RE2::FullMatch(value, word);
    if (good_key && good_value) continue;
    throw Invalid("labels", Formatted("{}={}", key, value),
                  "each side has up to 63 lower-case letters, digits, \"-\" and \"_\", and a key "
                  "starts with a letter",
                  Formatted("{}={}", good_key ? key : Tidy(key, 63),
                            good_value ? value : Tidy("a" + value, 64).substr(1)));
  }
  return labels;
}

}  // namespace

JobSettings JobSettings::From(const PipelineOptions& options) {
  JobSettings job;
  job.project = Required(options, "project", "GOOGLE_CLOUD_PROJECT", "the project's ID");
  job.region = Required(options, "region", "CLOUDSDK_COMPUTE_REGION", "such as us-central1");
  CheckPlaces(options, job);

  job.request_id =
      Formatted("{}-{:08x}", absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()),
                std::random_device()());
  job.name = options.Get("job_name", "joist-" + job.request_id);
  if (!RE2::FullMatch(job.name, "[a-z]([-a-z0-9]*[a-z0-9])?") || job.name.size() > 1024) {
    throw Invalid("job_name", job.name,
                  "a job's name has lower-case letters, digits and \"-\", and starts with a letter",
                  Tidy(job.name, 1024));
  }
  const std::string folder =
      options.Find("job_name") ? Formatted("{:.63}.{}", job.name, job.request_id) : job.name;
  job.temp_folder =
      storage::JoinPath(Location(options, "temp_location", "staging_location"), folder);
  job.staging_folder =
      storage::JoinPath(Location(options, "staging_location", "temp_location"), folder);

  if (CanonicalFlag(options.Get("environment_type", "docker")) != "docker") {
    throw UsageError("Dataflow runs workers only in containers",
                     {.help = "leave --environment_type out"});
  }
  job.image = options.Get("environment_config");
  if (job.image.empty()) {
    job.image = Required(options, "sdk_container_image", "JOIST_WORKER_IMAGE",
                         "build Joist's Dockerfile, and push it where the workers can pull it");
  }

  job.autoscaling = Choice(options, "autoscaling_algorithm",
                           {{"NONE", "AUTOSCALING_ALGORITHM_NONE"},
                            {"THROUGHPUT_BASED", "AUTOSCALING_ALGORITHM_BASIC"}});
  job.flexrs_goal = Choice(
      options, "flexrs_goal",
      {{"COST_OPTIMIZED", "FLEXRS_COST_OPTIMIZED"}, {"SPEED_OPTIMIZED", "FLEXRS_SPEED_OPTIMIZED"}});
  if (const auto most = options.Find("max_num_workers")) {
    CheckRange("num_workers", ParseNumber("num_workers", options.Get("num_workers", "1")), 1,
               ParseNumber("max_num_workers", *most), "to stay within --max_num_workers");
  }
  job.labels = Labels(options);
  return job;
}

}  // namespace joist::dataflow
