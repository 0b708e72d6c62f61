#include "joist/portable/job_servers/job_server.h"

#include <absl/strings/str_split.h>
#include <netinet/in.h>
#include <re2/re2.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "joist/base/child_process.h"
#include "joist/base/format.h"
#include "joist/base/yaml.h"
#include "joist/portable/job_servers/class_path.h"
#include "joist/portable/rpc.h"
#include "joist/portable/translate.h"
#include "joist/storage/file_system.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"
#include "joist/storage/rest_client.h"

namespace joist::portable {
namespace {

using namespace std::chrono_literals;

// Flink and Spark reach into these packages of the JDK.
constexpr std::string_view kOpenedPackages =
    "java.io java.lang java.lang.invoke java.lang.reflect java.net java.nio java.text java.time "
    "java.util java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks "
    "sun.nio.ch";

// Left alone, an engine that runs inside the job server listens on every interface.
constexpr std::string_view kLocalFlinkConfig =
    "jobmanager.bind-host: localhost\ntaskmanager.bind-host: localhost\n"
    "rest.bind-address: localhost\n";

std::string Engine(const PipelineOptions& options) {
  return options.runner == RunnerKind::kFlink ? "flink" : "spark";
}

std::string Master(const PipelineOptions& options) {
  return options.Get(options.runner == RunnerKind::kFlink ? "flink_master" : "spark_master_url");
}

// Whether the engine runs inside the job server.
bool IsEmbedded(const std::string& master) {
  return RE2::FullMatch(master, R"(\[(auto|local)\]|local(\[.*\])?)");
}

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
    // With these a job outlives a TaskManager: it is tried again, and fits in the slots that
    // remain.
    SetDefault(options, "execution_mode_for_batch", "BATCH_FORCED");
    if (options.Get("streaming") != "true") {
      SetDefault(options, "number_of_execution_retries", std::to_string(options.max_attempts - 1));
    }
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

std::string FindJava() {
  const char* home = std::getenv("JAVA_HOME");
  const std::string name =
      home != nullptr && *home != '\0' ? Formatted("{}/bin/java", home) : "java";
  if (const auto program = FindProgram(name)) return storage::AbsolutePath(*program);
  throw UsageError(Formatted("Beam's job server needs Java, and there is no {}", name),
                   {.help = "install Java 11 or 17, and put it on the PATH or in $JAVA_HOME"});
}

std::string ClassPath(const PipelineOptions& options, const std::function<void()>& tick) {
  const std::string engine = Engine(options);
  const auto given = options.Find(engine + "_job_server_jar");
  if (!given) return JobServerClassPath(engine, options.Get(engine + "_version"), tick);
  const auto found = storage::LocalFiles().Stat(*given);
  if (!found) throw UsageError(Formatted("--{}_job_server_jar {} does not exist", engine, *given));
  return storage::AbsolutePath(*given) + (found->is_folder ? "/*" : "");
}

// The job server can pick its own port, but tells it only to a log that may be switched off.
int FreePort() {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound =
      bind(listener, generic, size) == 0 && getsockname(listener, generic, &size) == 0;
  const int reason = errno;
  close(listener);
  if (!bound) throw SystemError("find a free port on", "localhost", reason);
  return ntohs(address.sin_port);
}

// The server's process, and a folder for its log, its temporary files and the staged artifacts.
struct RunningServer {
  RunningServer() : folder(std::filesystem::temp_directory_path() / "joist-job-server-XXXXXX") {
    if (mkdtemp(folder.data()) == nullptr) throw SystemError("create", folder, errno);
    std::filesystem::create_directory(scratch());
  }
  RunningServer(const RunningServer&) = delete;
  RunningServer& operator=(const RunningServer&) = delete;
  // After a failure the log stays, since the message points to it.
  ~RunningServer() {
    if (process) process->Stop(0ms);
    std::error_code ignored;
    std::filesystem::remove_all(std::uncaught_exceptions() > 0 ? scratch() : folder, ignored);
  }

  std::string scratch() const { return folder + "/scratch"; }
  std::string log() const { return folder + "/log"; }

  std::string folder;
  std::optional<ChildProcess> process;
};

Invocation Command(const PipelineOptions& options, const std::string& java,
                   const std::string& class_path, const RunningServer& server, int port) {
  const std::string master = Master(options);
  Invocation call{.arguments = {java, "-Djava.io.tmpdir=" + server.scratch(), "-XX:-UsePerfData"},
                  .log = server.log()};
  std::vector<std::string>& words = call.arguments;
  for (const std::string_view package : absl::StrSplit(kOpenedPackages, ' ')) {
    words.push_back(Formatted("--add-opens=java.base/{}=ALL-UNNAMED", package));
  }
  // A server that only hands the job to a cluster starts sooner without the optimising compiler.
  if (!IsEmbedded(master)) words.emplace_back("-XX:TieredStopAtLevel=1");
  words.insert(words.end(), {"-Dspark.ui.enabled=false", "-cp", class_path});

  if (options.runner == RunnerKind::kSpark) {
    if (IsEmbedded(master)) call.environment["SPARK_LOCAL_IP"] = "127.0.0.1";
    words.insert(words.end(), {"org.apache.beam.runners.spark.SparkJobServerDriver",
                               "--spark-master-url=" + master});
  } else {
    words.insert(words.end(), {"org.apache.beam.runners.flink.FlinkJobServerDriver",
                               "--flink-master=" + master});
    const char* inherited = std::getenv("FLINK_CONF_DIR");
    std::string config = options.Get("flink_conf_dir", inherited == nullptr ? "" : inherited);
    if (config.empty() && IsEmbedded(master)) {
      config = server.scratch();
      storage::LocalFiles().Publish(config + "/config.yaml", kLocalFlinkConfig);
    }
    if (!config.empty()) words.push_back("--flink-conf-dir=" + config);
  }
  const std::string artifacts = options.Get("artifacts_dir", server.scratch() + "/artifacts");
  words.insert(words.end(),
               {"--job-host=localhost", Formatted("--job-port={}", port), "--artifact-port=0",
                "--expansion-port=-1", "--artifacts-dir=" + storage::AbsolutePath(artifacts)});
  return call;
}

}  // namespace

void PrepareJobServer(PipelineOptions& options) {
  options.runner == RunnerKind::kFlink ? PrepareFlink(options) : PrepareSpark(options);
}

JobService StartJobServer(const PipelineOptions& options, const std::function<void()>& tick) {
  const std::string java = FindJava();
  const std::string class_path = ClassPath(options, tick);
  const int port = FreePort();
  const auto server = std::make_shared<RunningServer>();
  server->process.emplace(Command(options, java, class_path, *server, port));

  const std::string endpoint = Formatted("localhost:{}", port);
  // A channel backs off for seconds after a refusal, so each try has a new one.
  while (!Channel(endpoint).WaitUntilConnected(200ms)) {
    tick();
    if (const auto status = server->process->Wait(0ms)) {
      throw Error(
          Formatted("Beam's job server for {} ended with {}", Engine(options), status->ToString()),
          {.at = server->log(), .cause = storage::ReadFile(server->log()).substr(0, 1000)});
    }
  }
  return {.endpoint = endpoint, .log = server->log(), .owner = server};
}

}  // namespace joist::portable
