#include "joist/mount/server.h"

#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <thread>

#include "joist/base/child_process.h"
#include "joist/base/format.h"
#include "joist/base/version.h"
#include "joist/mount/operations.h"

namespace joist::mount {
namespace {

using storage::Descriptor;

// Each request that waits for the bucket takes one.
constexpr unsigned kMostThreads = 256;

// What libfuse has said on this thread, which is all that it tells of a failure.
thread_local std::string last_words;

void TakeWords(fuse_log_level /*level*/, const char* pattern, va_list arguments) {
  std::array<char, 512> text = {};
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  if (last_words.ends_with('\n')) last_words.clear();
  last_words += text.data();
  if (last_words.ends_with('\n')) Report(Severity::kDebug, last_words);
}

std::string LastWords() { return last_words.substr(0, last_words.find_last_not_of('\n') + 1); }

// A mounted FUSE session.
class Session {
 public:
  explicit Session(FileSystem& fs) : session_(Create(fs), fuse_session_destroy) {
    const Settings& settings = fs.resources.settings;
    if (fuse_session_mount(get(), settings.folder.c_str()) != 0) {
      throw Error(
          Formatted("cannot mount at {}", settings.folder),
          {.cause = LastWords(),
           .help = "a mount needs /dev/fuse, and root or the fusermount3 of the fuse3 package"});
    }
  }
  Session(const Session&) = delete;
  ~Session() { fuse_session_unmount(get()); }

  fuse_session* get() const { return session_.get(); }

  // Answers the kernel's first request, after which its read-ahead can be set.
  void Greet() const {
    fuse_buf request = {};  // NOLINT(bugprone-invalid-enum-default-initialization)
    if (fuse_session_receive_buf(get(), &request) > 0) fuse_session_process_buf(get(), &request);
    std::free(request.mem);
    if (fuse_session_exited(get()) != 0) {
      throw Error("the kernel has refused the mount", {.cause = LastWords()});
    }
  }

  int Loop() const {
    const std::unique_ptr<fuse_loop_config, void (*)(fuse_loop_config*)> config(
        fuse_loop_cfg_create(), fuse_loop_cfg_destroy);
    fuse_loop_cfg_set_max_threads(config.get(), kMostThreads);
    return fuse_session_loop_mt(get(), config.get());
  }

 private:
  static fuse_session* Create(FileSystem& fs) {
    const Settings& settings = fs.resources.settings;
    std::string options = Formatted("-osubtype=joist,default_permissions,fsname={}",
                                    settings.bucket.empty() ? "joist" : settings.bucket);
    for (const std::string& option : settings.fuse_options) options += "," + option;
    if (settings.read_only) options += ",ro";
    std::string program = "joist";
    std::array words = {program.data(), options.data()};
    fuse_args arguments = FUSE_ARGS_INIT(words.size(), words.data());
    fuse_session* session =
        fuse_session_new(&arguments, &Operations(), sizeof(fuse_lowlevel_ops), &fs);
    fuse_opt_free_args(&arguments);
    if (session == nullptr) throw UsageError("an option of -o is refused", {.cause = LastWords()});
    return session;
  }

  std::unique_ptr<fuse_session, void (*)(fuse_session*)> session_;
};

void TakeOverProcess(const Settings& settings) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // Each arena keeps megabytes that were freed, and our many threads mostly wait.
  mallopt(M_ARENA_MAX, settings.cores);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  fuse_set_log_func(TakeWords);
}

// An eventfd that says to end the mount. It stays open, since a signal may come at any time.
int CatchEndingSignals() {
  static const int ending = eventfd(0, EFD_CLOEXEC);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // NOLINTNEXTLINE(bugprone-signal-handler): this is only a write().
    std::signal(signal, [](int /*signal*/) { eventfd_write(ending, 1); });
  }
  return ending;
}

void CheckFolders(const Settings& settings) {
  ClearDeadMount(settings.folder);
  if (!Descriptor(open(settings.folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC))) {
    throw SystemError("mount at", settings.folder, errno);
  }
  // The mount would wait for itself.
  const std::string top = std::filesystem::canonical(settings.folder) / "";
  for (const std::string& used : {settings.cache_dir, settings.temp_dir}) {
    if (!used.empty() && (std::filesystem::weakly_canonical(used) / "").string().starts_with(top)) {
      throw UsageError(Formatted("{} lies in the folder to mount at", used),
                       {.help = "give --cache-dir and --temp-dir folders on a local disk"});
    }
  }
  if (!settings.read_only && !Descriptor::Temporary(settings.temp_dir)) {
    throw SystemError("create temporary files in", settings.temp_dir, errno);
  }
}

dev_t DeviceOf(const std::string& folder) {
  struct statx top = {};
  statx(AT_FDCWD, folder.c_str(), AT_STATX_DONT_SYNC, 0, &top);
  return makedev(top.stx_dev_major, top.stx_dev_minor);
}

// More gains little beside our own, and is downloaded for every stray fault of a mapping.
void SetKernelReadAhead(dev_t device, std::uint64_t kilobytes) {
  const std::string path =
      Formatted("/sys/class/bdi/{}:{}/read_ahead_kb", major(device), minor(device));
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || !file.Write(std::to_string(kilobytes))) {
    throw SystemError("apply --max-read-ahead-kb to", path, errno);
  }
}

// Whoever started the server may be reading its output to the end.
void Silence() {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {0, 1, 2}) dup2(nothing.get(), stream);
}

// Tidies once a second, until something says to stop.
void Watch(FileSystem& fs, int ending, const Descriptor& parent, const Descriptor& users) {
  // The lock is kept, so that a new user waits until the folder is free.
  const auto is_unused = [&] { return !users || flock(users.get(), LOCK_EX | LOCK_NB) == 0; };
  bool orphaned = false;
  std::array<pollfd, 2> events = {pollfd{.fd = ending, .events = POLLIN},
                                  pollfd{.fd = parent.get(), .events = POLLIN}};
  for (int second = 1;; ++second) {
    if (poll(events.data(), events.size(), 1000) > 0) {
      char word = 0;
      if (events[0].revents != 0) return;
      orphaned = read(parent.get(), &word, 1) != 1 || word != kGoOnAlone;
      events[1].fd = -1;
      if (orphaned && !is_unused()) {
        Silence();
        parent.Write({&kGoOnAlone, 1});
      }
    }
    if (orphaned && is_unused()) return;
    fs.files.Tidy(/*pressed=*/fs.resources.memory.Tidy());
    if (second % (fs.tree.IsFull() ? 5 : 300) == 0) fs.tree.Trim(Clock::now());
  }
}

}  // namespace

void Serve(const Settings& settings, const Descriptor& parent, const Descriptor& users) {
  TakeOverProcess(settings);
  CheckFolders(settings);
  StartLog(settings.log, /*detached=*/!settings.foreground);
  FileSystem fs(settings, [&](const std::string& name) {
    return storage::OpenBucket(name, settings.service);
  });
  const int ending = CatchEndingSignals();
  const Session session(fs);
  session.Greet();
  fs.files.kernel.device = DeviceOf(settings.folder);
  if (settings.kernel_read_ahead_kb > 0)
    SetKernelReadAhead(fs.files.kernel.device, settings.kernel_read_ahead_kb);
  fs.resources.expire = [&session](std::uint64_t number) {
    fuse_lowlevel_notify_inval_inode(session.get(), number, -1, 0);
  };
  Report(Severity::kInfo,
         Formatted("joist {} has mounted {} at {}", joist::Version(),
                   settings.bucket.empty() ? "all buckets" : settings.bucket, settings.folder));
  std::ignore = chdir("/");
  if (!settings.foreground) Silence();
  if (parent) parent.Write({&kMounted, 1});

  int result = 0;
  {
    const std::jthread watcher([&] {
      Watch(fs, ending, parent, users);
      fuse_session_exit(session.get());
    });
    result = session.Loop();
    eventfd_write(ending, 1);
  }
  fs.resources.expire = [](std::uint64_t /*number*/) {};
  if (result < 0) throw SystemError("serve", settings.folder, -result);
}

void ClearDeadMount(const std::string& folder) {
  struct statfs space = {};
  if (statfs(folder.c_str(), &space) == 0 || (errno != ENOTCONN && errno != ECONNABORTED)) return;
  if (umount2(folder.c_str(), MNT_DETACH) == 0 || !FindProgram("fusermount3")) return;
  ChildProcess::Run({.arguments = {"fusermount3", "-uz", "--", folder}}, std::chrono::seconds(10));
}

}  // namespace joist::mount
