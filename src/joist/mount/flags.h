#pragma once

#include <optional>
#include <string>
#include <vector>

#include "joist/mount/settings.h"

namespace joist::mount {

// Reads a command line in gcsfuse's terms, "[FLAG...] [BUCKET] DIR", and the config file that it
// names. A profile comes first, then the file, then the flags. Nullopt when it asks for help.
// Throws UsageError, also for anything of gcsfuse's that we lack.
std::optional<Settings> ParseFlags(const std::vector<std::string>& arguments);

// Turns what mount(8) gives its helpers, "SOURCE DIR [-nsv] [-o OPTIONS]", into such a command
// line.
std::vector<std::string> FlagsOfMountHelper(const std::vector<std::string>& arguments);

std::string FlagsHelp();

}  // namespace joist::mount
