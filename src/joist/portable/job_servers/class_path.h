#pragma once

#include <functional>
#include <string>

namespace joist::portable {

// The Java class path of Beam's job server for `engine`, "flink" or "spark", at that engine's
// `version`. The first call has Maven fetch the jars into the user's cache, and meanwhile calls
// `tick`. Throws Error.
std::string JobServerClassPath(const std::string& engine, const std::string& version,
                               const std::function<void()>& tick);

}  // namespace joist::portable
