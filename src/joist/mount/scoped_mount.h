#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "joist/mount/settings.h"
#include "joist/storage/descriptor.h"

namespace joist::mount {

// A bucket at a folder, for as long as this object and this process live, however they end.
//
// The server is another process, because one that serves its own files can be neither killed nor
// outlived. It is this same program, started again: see ServeIfAsked().
class ScopedMount {
 public:
  // The folder must exist. Returns once the mount works, or throws Error.
  // If `users_file` is named, the mount also lasts while anybody has a shared flock() on that file.
  ScopedMount(const std::string& bucket, const std::string& folder, bool read_only,
              const std::string& users_file = "");
  ScopedMount(const ScopedMount&) = delete;
  ScopedMount& operator=(const ScopedMount&) = delete;
  // Changes to files that are still open are not stored.
  ~ScopedMount();

 private:
  std::string folder_;
  storage::Descriptor server_;
  pid_t pid_ = -1;
};

// If these are the arguments with which a ScopedMount starts its server, serves the mount to its
// end and gives the exit status. A program has to call this first, before any thread starts, or it
// can make no ScopedMount. joist::Main does.
std::optional<int> ServeIfAsked(const std::vector<std::string>& arguments);

// Whether a working file system is mounted at this very folder.
bool IsMountPoint(const std::string& folder);

// Mounts as `joist mount` does. In the foreground, returns once the mount has ended. Otherwise
// returns once it works, leaving a server behind. Call it before any thread starts. Throws Error.
void RunMount(const Settings& settings);

}  // namespace joist::mount
