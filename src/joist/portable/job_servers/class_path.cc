#include "joist/portable/job_servers/class_path.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "joist/base/child_process.h"
#include "joist/base/digest.h"
#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/file_system.h"
#include "joist/storage/local_file_system.h"
#include "joist/storage/path.h"

namespace joist::portable {
namespace {

using namespace std::chrono_literals;

constexpr char kFlinkProject[] = {
#embed "flink.xml"
    , 0};
constexpr char kSparkProject[] = {
#embed "spark.xml"
    , 0};

std::string CacheFolder() {
  if (const char* folder = std::getenv("JOIST_CACHE")) return folder;
  if (const char* folder = std::getenv("XDG_CACHE_HOME")) return Formatted("{}/joist", folder);
  if (const char* home = std::getenv("HOME")) return Formatted("{}/.cache/joist", home);
  throw UsageError("there is no folder for the job server's jars", {.help = "set $JOIST_CACHE"});
}

// Maven's own settings say which repositories, mirrors and proxies it uses.
void Fetch(const std::string& engine, const std::string& version, const std::string& folder,
           const std::function<void()>& tick) {
  const std::string otherwise =
      Formatted("or give the job server with --{}_job_server_jar", engine);
  if (!FindProgram("mvn")) {
    throw UsageError("Maven is needed to fetch Beam's job server, and mvn is not on the PATH",
                     {.help = "install Maven, " + otherwise});
  }
  Log(Formatted("fetching Beam's job server for {} {} with Maven, once", engine, version));
  const std::string log = folder + "/maven.log";
  storage::LocalFiles().Remove(log);
  storage::LocalFiles().Remove(folder + "/partial");
  ChildProcess maven(
      {.arguments = {"mvn", "--batch-mode", "--quiet", "--update-snapshots",
                     "-Dengine.version=" + version, "-DoutputDirectory=" + folder + "/partial"},
       .folder = folder,
       .log = log});
  while (!maven.Wait(20ms)) tick();
  if (!maven.Wait().ok()) {
    const std::string text = storage::ReadFile(log);
    throw Error(
        Formatted("Maven cannot fetch Beam's job server for {} {}", engine, version),
        {.at = log,
         .cause = text.substr(0, text.find("\n[ERROR] -> ")).substr(0, 2000),
         .help = Formatted("check --{}_version and Maven's settings, {}", engine, otherwise)});
  }
  storage::LocalFiles().Sync(folder + "/partial");
  storage::LocalFiles().Rename(folder + "/partial", folder + "/jars");
}

}  // namespace

std::string JobServerClassPath(const std::string& engine, const std::string& version,
                               const std::function<void()>& tick) {
  const std::string_view project = engine == "flink" ? kFlinkProject : kSparkProject;
  const std::string folder =
      Formatted("{}/job-servers/{}-{}-{:.10}", storage::AbsolutePath(CacheFolder()), engine,
                version, Digest(Digest::Kind::kSha256).Add(project).Finish());
  storage::FileSystem& files = storage::LocalFiles();
  files.MakeFolders(folder);
  while (!files.Stat(folder + "/jars")) {
    if (const auto lock = files.TryLock(folder + "/lock"); lock && !files.Stat(folder + "/jars")) {
      files.Publish(folder + "/pom.xml", project);
      Fetch(engine, version, folder, tick);
    }
    tick();
    std::this_thread::sleep_for(20ms);
  }
  return folder + "/jars/*";
}

}  // namespace joist::portable
