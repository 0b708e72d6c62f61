#include "joist/mount/scoped_mount.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <functional>
#include <utility>

#include "joist/base/format.h"
#include "joist/mount/server.h"

namespace joist::mount {
namespace {

using storage::Descriptor;

constexpr const char* kServeCommand = "--serve-scoped-mount";
constexpr int kServerSocket = 3;
// What comes before the text of an error, in place of kMounted.
constexpr char kFailed = '1';
constexpr char kWrongUsage = '2';

// Otherwise the server would be another run of the program itself, and start one more.
bool program_can_serve = false;

std::pair<Descriptor, Descriptor> SocketPair() {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw SystemError("create", "a socket", errno);
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int ServeFor(const Descriptor& parent, const std::function<Settings()>& settings,
             const Descriptor& users = {}) {
  try {
    Serve(settings(), parent, users);
    return 0;
  } catch (const std::exception& error) {
    const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
    parent.Write((usage ? kWrongUsage : kFailed) + std::string(error.what()));
    return 1;
  }
}

void Reap(pid_t server) {
  while (waitpid(server, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// Throws the server's error, if it has one.
void AwaitMount(const Descriptor& server, pid_t pid) {
  std::string said;
  for (char next = 0; !said.starts_with(kMounted);) {
    const ssize_t count = read(server.get(), &next, 1);
    if (count == 1) said += next;
    if (count == 1 || (count < 0 && errno == EINTR)) continue;
    Reap(pid);
    if (said.starts_with(kWrongUsage)) throw UsageError(said.substr(1));
    throw Error(said.empty() ? "the server of the mount has ended at once" : said.substr(1));
  }
}

}  // namespace

std::optional<int> ServeIfAsked(const std::vector<std::string>& arguments) {
  program_can_serve = true;
  if (arguments.size() != 6 || arguments[0] != kServeCommand) return std::nullopt;
  fcntl(kServerSocket, F_SETFD, FD_CLOEXEC);
  const auto settings = [&] {
    return WithMachineDefaults({.bucket = arguments[1],
                                .folder = arguments[2],
                                .service = {.billing_project = arguments[3]},
                                .foreground = true,
                                .read_only = arguments[4] == "ro",
                                .log = {.severity = Severity::kWarning}});
  };
  return ServeFor(Descriptor(kServerSocket), settings,
                  Descriptor(open(arguments[5].c_str(), O_RDONLY | O_CLOEXEC)));
}

ScopedMount::ScopedMount(const std::string& bucket, const std::string& folder, bool read_only,
                         const std::string& users_file)
    : folder_(std::filesystem::absolute(folder)) {
  if (const std::string_view fault = storage::BucketNameFault(bucket); !fault.empty()) {
    throw UsageError(Formatted("\"{}\" is not the name of a bucket", bucket),
                     {.cause = std::string(fault)});
  }
  if (!program_can_serve) {
    throw UsageError("this program cannot mount buckets",
                     {.help = "have main() call joist::Main or joist::mount::ServeIfAsked"});
  }
  auto [ours, theirs] = SocketPair();
  server_ = std::move(ours);
  const std::string payer = storage::DefaultBillingProject();
  const auto arguments = std::to_array<const char*>(
      {"joist-mount-server", kServeCommand, bucket.c_str(), folder_.c_str(), payer.c_str(),
       read_only ? "ro" : "rw", users_file.c_str(), nullptr});
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), kServerSocket);
  posix_spawn_file_actions_addclosefrom_np(&actions, kServerSocket + 1);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  // In a session of its own, so that it is still there to unmount when our group is killed.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int failure = posix_spawn(&pid_, "/proc/self/exe", &actions, &attributes,
                                  const_cast<char**>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw SystemError("start the server of", folder, failure);
  theirs = {};
  AwaitMount(server_, pid_);
}

ScopedMount::~ScopedMount() {
  shutdown(server_.get(), SHUT_WR);
  char word = 0;
  while (read(server_.get(), &word, 1) < 0 && errno == EINTR) {
  }
  if (word == kGoOnAlone) return;
  Reap(pid_);
  ClearDeadMount(folder_);
}

bool IsMountPoint(const std::string& folder) {
  struct statfs space = {};
  struct statx top = {};
  return statfs(folder.c_str(), &space) == 0 && statx(AT_FDCWD, folder.c_str(), 0, 0, &top) == 0 &&
         (top.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

void RunMount(const Settings& settings) {
  if (settings.foreground) return Serve(settings, {});
  auto [ours, theirs] = SocketPair();
  const pid_t pid = fork();
  if (pid < 0) throw SystemError("start the server of", settings.folder, errno);
  if (pid == 0) {
    ours = {};
    setsid();
    _exit(ServeFor(theirs, [&] { return settings; }));
  }
  theirs = {};
  AwaitMount(ours, pid);
  ours.Write({&kGoOnAlone, 1});
}

}  // namespace joist::mount
