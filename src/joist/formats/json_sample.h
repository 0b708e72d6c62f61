#pragma once

#include <string>

#include "joist/formats/columns.h"

namespace joist::formats {

// Works out from the first records of a JSON Lines file which columns it has, and their types.
// Throws UsageError when a required one is in none of them, or when the file is other JSON.
Selection SampleJsonLines(const std::string& path, const ReadOptions& options);

}  // namespace joist::formats
