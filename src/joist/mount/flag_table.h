#pragma once

#include <span>
#include <string>
#include <string_view>

#include "joist/mount/settings.h"

namespace joist::mount {

// One setting, under gcsfuse's names for it.
struct Flag {
  std::string_view name;
  std::string_view key;    // In a config file, with "." between levels.
  std::string_view value;  // What it takes, for the help. Empty for a switch.
  std::string_view help;
  // Throws UsageError, which says what is wrong with the text.
  void (*apply)(Settings& settings, const std::string& text);
};

std::span<const Flag> AllFlags();

}  // namespace joist::mount
