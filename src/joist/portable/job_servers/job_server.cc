#include "joist/portable/job_servers/job_server.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "joist/base/child_process.h"
#include "joist/base/format.h"
#include "joist/portable/job_servers/class_path.h"
#include "joist/portable/job_servers/master.h"
#include "joist/storage/descriptor.h"
#include "joist/storage/file_system.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"

namespace joist::portable {
namespace {

using namespace std::chrono_literals;

// Flink and Spark reach into these packages of the JDK.
constexpr std::string_view kOpenedPackages =
    "java.io java.lang java.lang.invoke java.lang.reflect java.net java.nio java.text java.time "
    "java.util java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks "
    "sun.nio.ch";

constexpr std::string_view kJavaAdvice = "it needs a JDK, 11 or 17, on the PATH or in $JAVA_HOME";

// Left alone, a Flink that runs inside the job server listens on every interface.
constexpr std::string_view kLocalFlinkConfig =
    "jobmanager.bind-host: localhost\ntaskmanager.bind-host: localhost\n"
    "rest.bind-address: localhost\n";

constexpr char kLauncher[] = {
#embed "PrivateJobServer.java"
    , 0};

std::string FindJava() {
  const char* home = std::getenv("JAVA_HOME");
  const std::string name =
      home != nullptr && *home != '\0' ? Formatted("{}/bin/java", home) : "java";
  if (const auto program = FindProgram(name)) return storage::AbsolutePath(*program);
  throw UsageError(Formatted("Beam's job server needs Java, and there is no {}", name),
                   {.help = std::string(kJavaAdvice)});
}

std::string ClassPath(const PipelineOptions& options, const std::function<void()>& tick) {
  const std::string engine = options.runner == RunnerKind::kFlink ? "flink" : "spark";
  const auto given = options.Find(engine + "_job_server_jar");
  if (!given) return JobServerClassPath(engine, options.Get(engine + "_version"), tick);
  const auto found = storage::LocalFiles().Stat(*given);
  if (!found) throw UsageError(Formatted("--{}_job_server_jar {} does not exist", engine, *given));
  return storage::AbsolutePath(*given) + (found->is_folder ? "/*" : "");
}

// The server's process, and a private folder for its log, sockets and temporary files.
struct RunningServer {
  RunningServer() : folder(std::filesystem::temp_directory_path() / "joist-job-server-XXXXXX") {
    if (mkdtemp(folder.data()) == nullptr) throw SystemError("create", folder, errno);
    std::filesystem::create_directory(scratch());
    scratch_descriptor = storage::Descriptor(open(scratch().c_str(), O_PATH | O_CLOEXEC));
    if (!scratch_descriptor) throw SystemError("open", scratch(), errno);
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
  // The server adds ":PORT" to name each socket. Going through /proc keeps the path within the 108
  // bytes that a socket's may have.
  std::string host() const {
    return Formatted("unix:///proc/{}/fd/{}/socket", getpid(), scratch_descriptor.get());
  }

  std::string folder;
  storage::Descriptor scratch_descriptor;
  std::optional<ChildProcess> process;
};

std::vector<std::string> DriverArguments(const PipelineOptions& options,
                                         const RunningServer& server) {
  if (options.runner == RunnerKind::kSpark) {
    return {"org.apache.beam.runners.spark.SparkJobServerDriver",
            "--spark-master-url=" + Master(options)};
  }
  const char* inherited = std::getenv("FLINK_CONF_DIR");
  std::string config = options.Get("flink_conf_dir", inherited == nullptr ? "" : inherited);
  if (config.empty()) {
    config = server.scratch();
    storage::LocalFiles().Publish(config + "/config.yaml",
                                  IsEmbedded(Master(options)) ? kLocalFlinkConfig : "{}");
  }
  return {"org.apache.beam.runners.flink.FlinkJobServerDriver", "--flink-master=" + Master(options),
          "--flink-conf-dir=" + config};
}

Invocation Command(const PipelineOptions& options, const std::string& java,
                   const std::string& class_path, const RunningServer& server) {
  Invocation call{.arguments = {java, "-Djava.io.tmpdir=" + server.scratch(), "-XX:-UsePerfData",
                                "-Dspark.ui.enabled=false"},
                  .log = server.log()};
  std::vector<std::string>& words = call.arguments;
  for (const std::string_view package : absl::StrSplit(kOpenedPackages, ' ')) {
    words.push_back(Formatted("--add-opens=java.base/{}=ALL-UNNAMED", package));
  }
  if (IsEmbedded(Master(options))) {
    call.environment["SPARK_LOCAL_IP"] = "127.0.0.1";
  } else {
    // A server that only hands the job to a cluster is quicker without the optimising compiler.
    words.emplace_back("-XX:TieredStopAtLevel=1");
  }
  const std::string launcher = server.scratch() + "/PrivateJobServer.java";
  storage::LocalFiles().Publish(launcher, kLauncher);
  words.insert(words.end(), {"-cp", class_path, launcher});
  words.append_range(DriverArguments(options, server));
  const std::string artifacts = options.Get("artifacts_dir", server.scratch() + "/artifacts");
  words.insert(words.end(),
               {"--job-host=" + server.host(), "--job-port=1", "--artifact-port=2",
                "--expansion-port=-1", "--artifacts-dir=" + storage::AbsolutePath(artifacts)});
  return call;
}

}  // namespace

JobService StartJobServer(const PipelineOptions& options, const std::function<void()>& tick) {
  const std::string java = FindJava();
  const std::string class_path = ClassPath(options, tick);
  const auto server = std::make_shared<RunningServer>();
  server->process.emplace(Command(options, java, class_path, *server));

  while (!std::filesystem::exists(server->scratch() + "/socket:1")) {
    tick();
    if (const auto status = server->process->Wait(20ms)) {
      throw Error(Formatted("Beam's job server ended with {}", status->ToString()),
                  {.at = server->log(),
                   .cause = storage::ReadFile(server->log()).substr(0, 1000),
                   .help = std::string(kJavaAdvice)});
    }
  }
  return {.endpoint = server->host() + ":1", .log = server->log(), .owner = server};
}

}  // namespace joist::portable
