#pragma once

#include "joist/base/error.h"

namespace joist {

// Whether a write failed on a full disk, a quota or a limit on file size. Trying again is no use.
bool IsOutOfSpace(const Error& error);

}  // namespace joist
