#pragma once

#include <cstddef>
#include <string>

namespace joist::workflow {

// The last lines of a log, from at most its last `bytes`, without colours and other control
// characters. Empty if there is no such file.
std::string LogTail(const std::string& path, std::size_t lines, std::size_t bytes);

}  // namespace joist::workflow
