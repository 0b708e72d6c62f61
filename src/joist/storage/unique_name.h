#pragma once

#include <string>

namespace joist::storage {

// Sixteen random hexadecimal digits, for what no other writer may pick too.
std::string UniqueName();

}  // namespace joist::storage
