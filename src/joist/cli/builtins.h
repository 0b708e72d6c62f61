#pragma once

#include "joist/model/registry.h"

namespace joist::cli {

// Every transform that the `joist` command knows.
const Registry& AllBuiltIns();

}  // namespace joist::cli
