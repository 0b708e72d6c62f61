#pragma once

#include <string>

#include "joist/model/options.h"

namespace joist {

// Throws UsageError if files written to `path` would vanish with the runner's workers. A dry run
// only gets a warning.
void CheckOutputWillLast(const PipelineOptions& options, const std::string& path);

}  // namespace joist
