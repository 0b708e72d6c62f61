#pragma once

// What /proc tells of the programs that use the mount. FUSE itself tells neither whether a close is
// the last, nor whether it is the kernel tidying up after a killed process.

#include <sys/types.h>

#include <cstdint>

namespace joist::mount {

struct Process {
  enum class Phase : std::uint8_t {
    kUnknown,  // Gone, or in another PID namespace.
    kRunning,
    kStartingProgram,  // In exec().
    kExiting,
    kKilled,  // Exiting because of a signal.
  };

  pid_t id = 0;
  Phase phase = Phase::kUnknown;
  bool only_forked = false;  // Has not called exec() since its fork(). Known only when killed.
};

// The process that a thread belongs to.
Process Inspect(pid_t thread);

// How many descriptors a running thread has for writing to a file.
int CountWriters(pid_t thread, dev_t device, std::uint64_t inode);

}  // namespace joist::mount
