#include "joist/portable/job_servers/master.h"

#include <re2/re2.h>

#include <utility>

#include "joist/base/format.h"
#include "joist/base/yaml.h"
#include "joist/portable/translate.h"
#include "joist/storage/rest_client.h"

namespace joist::portable {
namespace {

void SetDefault(PipelineOptions& options, std::string_view name, std::string value) {
  if (!options.Find(name)) options.Set(name, std::move(value));
}

void CheckWorkersCanStart(const PipelineOptions& options) {
  const std::string master = Master(options);
  if (WorkerEnvironment::From(options).kind != WorkerEnvironment::kLoopback ||
      options.Find("environment_type") || IsEmbedded(master) ||
      RE2::FullMatch(master, R"((\w+://)?(localhost|127(\.\d+){3}|\[::1\]):\d+)")) {
    return;
  }
  throw UsageError(
      Formatted("the cluster at {} needs to know how to start workers", master),
      {.cause = "by default they run in this process, which only this machine can reach",
       .help = "give --environment_type PROCESS, DOCKER or EXTERNAL"});
}

void AskFlinkCluster(PipelineOptions& options) {
  const std::string master = Master(options);
  std::string version;
  std::int64_t slots = 0;
  try {
    const storage::RestClient rest("http://" + master, {.kind = storage::Credentials::Kind::kNone},
                                   {.attempts = 3});
    const YamlNode overview = YamlNode::Parse(
        {.name = "the reply", .text = rest.Call({.path = "/v1/overview"}, "read its overview")});
    RE2::PartialMatch(overview.Get("flink-version").AsString(), R"(^(\d+\.\d+))", &version);
    slots = overview.Get("slots-total").AsInt();
  } catch (const Error& error) {
    throw Error(
        Formatted("no Flink cluster answers at {}", master),
        {.cause = Formatted("{} {}", error.message(), error.details().cause),
         .help = "name the JobManager's REST port; if that uses TLS, give --flink_version"});
  }
  options.Set("flink_version", version);
  // Flink's own default is one. A cluster that starts TaskManagers on demand has no slots yet.
  if (slots > 0) SetDefault(options, "parallelism", std::to_string(slots));
}

void PrepareFlink(PipelineOptions& options) {
  std::string master = options.Get("flink_master", "[auto]");
  RE2::FullMatch(std::string(master), "(?:https?://)?(.*?)/?", &master);
  options.Set("flink_master", master);
  if (!IsEmbedded(master) && !RE2::FullMatch(master, R"(([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5})")) {
    throw UsageError(Formatted("--flink_master takes HOST:PORT or [local], not \"{}\"", master),
                     {.help = "the JobManager's REST port is usually 8081"});
  }
  CheckWorkersCanStart(options);
  if (IsEmbedded(master)) {
    SetDefault(options, "parallelism", std::to_string(WithMachineDefaults(options).threads));
  } else {
    if (!options.dry_run && !options.Find("flink_version")) AskFlinkCluster(options);
    // Stages then run one after another, and so fit in the slots that a lost TaskManager leaves.
    SetDefault(options, "execution_mode_for_batch", "BATCH_FORCED");
  }
  SetDefault(options, "flink_version", "1.20");
  if (!RE2::FullMatch(options.Get("flink_version"), R"(\d+\.\d+)")) {
    throw UsageError("--flink_version takes a major and a minor number, such as 1.20");
  }
}

void PrepareSpark(PipelineOptions& options) {
  SetDefault(options, "spark_master_url",
             Formatted("local[{}]", WithMachineDefaults(options).threads));
  const std::string master = Master(options);
  if (!RE2::FullMatch(master, R"(local(\[(\*|[1-9]\d*)(,\d+)?\])?|spark://\S+:\d{1,5})")) {
    throw UsageError(
        Formatted("--spark_master_url takes spark://HOST:PORT or local[N], not \"{}\"", master));
  }
  CheckWorkersCanStart(options);
  if (options.Get("spark_version", "3") == "3") options.Set("spark_version", "3.5.10");
  if (!RE2::FullMatch(options.Get("spark_version"), R"(3\.\d+\.\d+)")) {
    throw UsageError("--spark_version takes a release of Spark 3, such as 3.5.10",
                     {.help = "for another, give its job server with --spark_job_server_jar"});
  }
}

}  // namespace

std::string Master(const PipelineOptions& options) {
  return options.Get(options.runner == RunnerKind::kFlink ? "flink_master" : "spark_master_url");
}

bool IsEmbedded(const std::string& master) {
  return RE2::FullMatch(master, R"(\[(auto|local)\]|local(\[.*\])?)");
}

void PrepareMaster(PipelineOptions& options) {
  options.runner == RunnerKind::kFlink ? PrepareFlink(options) : PrepareSpark(options);
}

}  // namespace joist::portable
