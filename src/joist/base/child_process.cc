#include "joist/base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "joist/base/error.h"
#include "joist/base/format.h"

namespace joist {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

std::vector<std::string> Environment(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!added.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : added) entries.push_back(Formatted("{}={}", name, value));
  return entries;
}

std::vector<char*> Pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) {
    if (text.contains('\0')) throw Error("a program's argument or variable cannot hold a NUL byte");
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

// When one end of a pipe closes, the kernel signals the owner of the other. So a pipe that only
// the parent holds takes a whole group with it, even after a SIGKILL. PR_SET_PDEATHSIG would
// reach no grandchild, and would fire when the starting thread ends.
bool KillGroupWhenClosed(const std::array<int, 2>& pipe, int group) {
  return std::ranges::all_of(pipe, [&](int end) {
    return fcntl(end, F_SETOWN, -group) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
  });
}

bool OpenAs(int number, const char* path, int flags) {
  return dup2(open(path, flags, 0666), number) == number;
}

// Readies a new child. It shares its parent's memory, so this makes only system calls.
bool Settle(const Invocation& invocation, int output, int errors,
            const std::array<int, 2>& lifeline) {
  if (setsid() < 0 || !KillGroupWhenClosed(lifeline, getpid())) return false;
  const struct sigaction standard = {};
  for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, &standard, nullptr);
  sigprocmask(SIG_SETMASK, &standard.sa_mask, nullptr);
  if (!OpenAs(STDIN_FILENO, "/dev/null", O_RDONLY)) return false;
  if (output >= 0) {
    if (dup2(output, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0) return false;
  } else {
    const char* log = invocation.log.c_str();
    if (*log != '\0' && !OpenAs(STDERR_FILENO, log, O_WRONLY | O_CREAT | O_APPEND)) return false;
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return false;
  }
  closefrom(STDERR_FILENO + 1);
  return invocation.folder.empty() || chdir(invocation.folder.c_str()) == 0;
}

// The child ties itself to the lifeline before its program starts, which posix_spawn cannot do: a
// parent that was killed just then would leave it running.
int Spawn(const Invocation& invocation, int output, int errors,
          const std::array<int, 2>& lifeline) {
  const std::optional<std::string> program = FindProgram(invocation);
  if (!program) {
    const std::string name = invocation.arguments.empty() ? "" : invocation.arguments.front();
    throw Error(Formatted("cannot find the program \"{}\"", name),
                {.cause = name.contains('/') ? "no executable file is at that path"
                                             : "it is in no folder of the PATH"});
  }
  const std::vector<std::string> environment = Environment(invocation.environment);
  const std::vector<char*> argv = Pointers(invocation.arguments);
  const std::vector<char*> envp = Pointers(environment);

  const char* const file = program->c_str();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // No handler may run in the child.
  volatile int failure = 0;
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) {
    if (Settle(invocation, output, errors, lifeline)) execve(file, argv.data(), envp.data());
    failure = errno;
    _exit(127);
  }
  if (pid < 0) failure = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0) {
    if (pid > 0) waitpid(pid, nullptr, 0);
    throw SystemError("start", *program, failure);
  }
  return pid;
}

// Takes what a child writes, without the deadlocks of a pipe.
class MemoryFile {
 public:
  MemoryFile() : fd_(memfd_create("output", MFD_CLOEXEC)) {
    if (fd_ < 0) throw SystemError("create", "a file in memory", errno);
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(fd_); }

  int get() const { return fd_; }
  std::string Read() const {
    std::string text(std::max<off_t>(lseek(fd_, 0, SEEK_END), 0), '\0');
    text.resize(std::max<ssize_t>(pread(fd_, text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  int fd_;
};

}  // namespace

std::string ExitStatus::ToString() const {
  return signal == 0 ? Formatted("exit status {}", code)
                     : Formatted("signal {} ({})", signal, strsignal(signal));
}

ChildProcess::ChildProcess(const Invocation& invocation, int output, int errors) {
  if (pipe2(lifeline_.data(), O_CLOEXEC) != 0) throw SystemError("create", "a pipe", errno);
  try {
    pid_ = Spawn(invocation, output, errors, lifeline_);
  } catch (...) {
    for (const int end : lifeline_) close(end);
    throw;
  }
  ended_ = static_cast<int>(syscall(SYS_pidfd_open, pid_, 0));
  if (ended_ < 0) {
    const int failure = errno;
    Release();
    throw SystemError("watch", invocation.arguments.front(), failure);
  }
}

ChildProcess::~ChildProcess() { Release(); }

// The child is reaped only here, so that its number names no other group until then.
void ChildProcess::Release() {
  Signal(SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  for (const int fd : {ended_, lifeline_[0], lifeline_[1]}) {
    if (fd >= 0) close(fd);
  }
}

std::optional<ExitStatus> ChildProcess::Wait(milliseconds limit) {
  const Clock::time_point start = Clock::now();
  for (milliseconds left = limit; left.count() >= 0;) {
    pollfd ended = {.fd = ended_, .events = POLLIN};
    const milliseconds turn = std::min<milliseconds>(left, std::chrono::hours(1));
    if (poll(&ended, 1, static_cast<int>(turn.count())) > 0) return Wait();
    left = limit - std::chrono::ceil<milliseconds>(Clock::now() - start);
  }
  return std::nullopt;
}

ExitStatus ChildProcess::Wait() {
  siginfo_t info = {};
  while (waitid(P_PID, pid_, &info, WEXITED | WNOWAIT) < 0) {
    if (errno != EINTR) throw SystemError("wait for", Formatted("process {}", pid_), errno);
  }
  if (info.si_code == CLD_EXITED) return {.code = info.si_status};
  return {.code = 128 + info.si_status, .signal = info.si_status};
}

void ChildProcess::Signal(int signal) const { kill(-pid_, signal); }

ExitStatus ChildProcess::Stop(milliseconds grace) {
  Signal(SIGTERM);
  Wait(grace);
  Signal(SIGKILL);
  return Wait();
}

ChildProcess::Result ChildProcess::Run(const Invocation& invocation, milliseconds limit) {
  const MemoryFile output;
  const MemoryFile errors;
  ChildProcess child(invocation, output.get(), errors.get());
  if (!child.Wait(limit)) child.Signal(SIGKILL);
  return {.status = child.Wait(), .output = output.Read(), .errors = errors.Read()};
}

std::optional<std::string> FindProgram(const Invocation& invocation) {
  if (invocation.arguments.empty()) return std::nullopt;
  const std::string& name = invocation.arguments.front();
  const auto runnable = [&](const std::filesystem::path& path) -> std::optional<std::string> {
    std::error_code ignored;
    const std::string file = std::filesystem::absolute(invocation.folder / path, ignored);
    struct stat status = {};
    if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return access(file.c_str(), X_OK) == 0 ? std::optional(file) : std::nullopt;
  };
  if (name.contains('/')) return runnable(name);

  const auto own = invocation.environment.find("PATH");
  const char* path = own != invocation.environment.end() ? own->second.c_str() : getenv("PATH");
  for (std::string_view rest = path != nullptr ? path : "/usr/bin:/bin"; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (auto file = runnable(std::filesystem::path(folder) / name)) return file;
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  return std::nullopt;
}

}  // namespace joist
