#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace joist {

// A program to start. No shell reads it, so each argument arrives as it is.
struct Invocation {
  // The first is the program: a path, or a name to find on the child's PATH.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // Added to this process's.
  std::string folder;                              // Where it starts. Empty for here.
  // The file that standard output and error are added to. Empty for this process's standard error.
  std::string log;
};

struct ExitStatus {
  int code = 0;  // 128 plus the signal, if there was one.
  int signal = 0;

  bool ok() const { return code == 0; }
  std::string ToString() const;  // "exit status 3", "signal 9 (Killed)"
};

// A running program with nothing on its standard input, in a process group of its own, which a
// terminal's Ctrl-C does not reach. The whole group is killed when this object is destroyed or this
// process ends, however it ends. Not thread-safe, except for Signal.
class ChildProcess {
 public:
  // Throws Error when the program cannot be started.
  explicit ChildProcess(const Invocation& invocation) : ChildProcess(invocation, -1, -1) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  int pid() const { return pid_; }
  // For poll(): readable once the program has ended.
  int descriptor() const { return ended_; }

  // Nullopt when the program still runs after `limit`, which may be zero.
  std::optional<ExitStatus> Wait(std::chrono::milliseconds limit);
  ExitStatus Wait();
  // Sends a signal to the whole group.
  void Signal(int signal) const;
  // Sends SIGTERM, then SIGKILL if the program outlasts `grace`.
  ExitStatus Stop(std::chrono::milliseconds grace);

  struct Result {
    ExitStatus status;
    std::string output;
    std::string errors;
  };
  // Runs a program to its end, or kills it at `limit`, and returns what it wrote.
  static Result Run(const Invocation& invocation, std::chrono::milliseconds limit);

 private:
  ChildProcess(const Invocation& invocation, int output, int errors);
  void Release();

  int pid_ = -1;
  int ended_ = -1;
  std::array<int, 2> lifeline_ = {-1, -1};
};

// The file that an invocation would run. Nullopt when there is none.
std::optional<std::string> FindProgram(const Invocation& invocation);
inline std::optional<std::string> FindProgram(std::string_view name) {
  return FindProgram(Invocation{.arguments = {std::string(name)}});
}

}  // namespace joist
