#include "joist/base/log.h"

#include <cstdio>
#include <mutex>
#include <string>
#include <utility>

namespace joist {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::mutex mutex;
std::string status_line;
std::function<void(std::string_view)> log_listener;

void Print(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

void Log(std::string_view line) {
  // Messages quote manifests and servers, which must not get to command the terminal.
  std::string text(line);
  for (char& c : text) {
    if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') c = '?';
  }
  const std::scoped_lock lock(mutex);
  Print(std::string(status_line.empty() ? "" : kEraseLine) + text + "\n" + status_line);
  if (log_listener) log_listener(text);
}

void SetLogListener(std::function<void(std::string_view)> listener) {
  const std::scoped_lock lock(mutex);
  log_listener = std::move(listener);
}

void Warn(std::string_view line) { Log("warning: " + std::string(line)); }

void SetStatusLine(std::string_view line) {
  const std::scoped_lock lock(mutex);
  if (line == status_line) return;
  status_line = line;
  Print(std::string(kEraseLine) + status_line);
}

}  // namespace joist
