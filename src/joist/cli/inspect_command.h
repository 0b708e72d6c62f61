#pragma once

#include <string>

namespace joist::cli {

// `joist inspect`. Returns the exit status, which is 1 when the dataset has a problem.
int RunInspect(const std::string& path, bool as_json, int threads);

}  // namespace joist::cli
