#include "joist/mount/log.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <syslog.h>

#include <array>
#include <cerrno>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/descriptor.h"

namespace joist::mount {
namespace {

constexpr std::array kNames = {"DEBUG", "INFO", "WARNING", "ERROR"};
constexpr std::array kPriorities = {LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR};

LogSettings chosen;
storage::Descriptor file;
bool to_system_log = false;

// The inside of a JSON string. It also keeps an object's name from starting a line of its own.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    if (c == '\n') {
      escaped += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      escaped += Formatted("\\u{:04x}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

void StartLog(const LogSettings& settings, bool detached) {
  chosen = settings;
  to_system_log = detached;
  if (settings.file.empty()) return;
  file = storage::Descriptor(
      open(settings.file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!file) throw SystemError("open the log file", settings.file, errno);
}

void Report(Severity severity, std::string_view message) {
  if (severity < chosen.severity) return;
  const auto level = static_cast<std::size_t>(severity);
  const std::string time = absl::FormatTime("%FT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  const std::string line = chosen.json
                               ? Formatted(R"({{"time":"{}","severity":"{}","message":"{}"}})",
                                           time, kNames.at(level), Escaped(message))
                               : Formatted("{} {} {}", time, kNames.at(level), Escaped(message));
  if (file) {
    file.Write(line + "\n");
  } else if (to_system_log) {
    syslog(LOG_DAEMON | kPriorities.at(level), "%s", line.c_str());
  } else {
    Log(line);
  }
}

}  // namespace joist::mount
