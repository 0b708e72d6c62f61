#include "joist/mount/process.h"

#include <absl/strings/str_split.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/base/format.h"
#include "joist/storage/descriptor.h"

namespace joist::mount {
namespace {

// From proc_pid_stat(5), counting from the field after the name, and from the kernel's sched.h.
constexpr std::size_t kFlagsField = 9 - 3;
constexpr std::size_t kExitCodeField = 52 - 3;
constexpr unsigned long kExiting = 0x4;
constexpr unsigned long kOnlyForked = 0x40;
constexpr unsigned long kSignalled = 0x400;

std::string ReadProc(pid_t thread, std::string_view file) {
  const storage::Descriptor opened(
      open(Formatted("/proc/{}/{}", thread, file).c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(8192, '\0');
  text.resize(opened ? opened.ReadAt(0, text).value_or(0) : 0);
  return text;
}

std::optional<long> NumberAfter(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::strtol(text.c_str() + at + label.size(), nullptr, 10);
}

}  // namespace

// "status" comes first because it takes no lock. A process in exec() waits for us to close its
// files while it holds a lock that "stat" needs.
Process Inspect(pid_t thread) {
  const std::string status = thread > 0 ? ReadProc(thread, "status") : "";
  Process process = {.id = static_cast<pid_t>(NumberAfter(status, "\nTgid:").value_or(0))};
  if (process.id == 0) return process;
  if (const std::optional<long> code_size = NumberAfter(status, "\nVmExe:")) {
    process.phase = *code_size > 0 ? Process::Phase::kRunning : Process::Phase::kStartingProgram;
    return process;
  }

  const std::string stat = ReadProc(thread, "stat");
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  if (fields.size() <= kExitCodeField) return process;
  const unsigned long flags = std::stoul(fields[kFlagsField]);
  if ((flags & kExiting) == 0) return process;
  // The exit code reads as zero for another user's process. The flag is a weaker sign: the other
  // threads of a process that calls exit() have it too.
  const bool sees_code = geteuid() == 0 || NumberAfter(status, "\nUid:") == geteuid();
  const bool killed =
      sees_code ? (std::stol(fields[kExitCodeField]) & 0x7f) != 0 : (flags & kSignalled) != 0;
  process.phase = killed ? Process::Phase::kKilled : Process::Phase::kExiting;
  process.only_forked = (flags & kOnlyForked) != 0;
  return process;
}

int CountWriters(pid_t thread, dev_t device, std::uint64_t inode) {
  const std::unique_ptr<DIR, int (*)(DIR*)> links(opendir(Formatted("/proc/{}/fd", thread).c_str()),
                                                  closedir);
  int count = 0;
  while (const dirent* link = links ? readdir(links.get()) : nullptr) {
    // A link's own mode is its descriptor's. DONT_SYNC keeps the question from any file server.
    struct stat own = {};
    struct statx file = {};
    if (fstatat(dirfd(links.get()), link->d_name, &own, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISLNK(own.st_mode) && (own.st_mode & S_IWUSR) != 0 &&
        statx(dirfd(links.get()), link->d_name, AT_STATX_DONT_SYNC, STATX_INO, &file) == 0 &&
        makedev(file.stx_dev_major, file.stx_dev_minor) == device && file.stx_ino == inode) {
      ++count;
    }
  }
  return count;
}

}  // namespace joist::mount
