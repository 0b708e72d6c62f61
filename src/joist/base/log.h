#pragma once

#include <functional>
#include <string_view>

namespace joist {

// Messages for people, on standard error. Thread-safe.

// Prints one line, above the status line if there is one.
void Log(std::string_view line);
void Warn(std::string_view line);

// Also gives each line to `listener`, which must not log. An empty one removes it.
void SetLogListener(std::function<void(std::string_view)> listener);

// Replaces the line that stays at the bottom of a terminal. An empty one removes it.
void SetStatusLine(std::string_view line);

}  // namespace joist
