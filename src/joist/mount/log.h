#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace joist::mount {

enum class Severity : std::uint8_t { kDebug, kInfo, kWarning, kError, kOff };

struct LogSettings {
  std::string file;
  bool json = false;
  Severity severity = Severity::kInfo;
};

// Sends later messages to the settings' file, or else to the system log if the process is
// `detached` from its terminal. Until then they go to standard error. Call it before any thread
// starts. Throws Error.
void StartLog(const LogSettings& settings, bool detached);

// A program sees only an errno, so this is where a failure's cause is told. Thread-safe.
void Report(Severity severity, std::string_view message);

}  // namespace joist::mount
