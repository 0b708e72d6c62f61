#pragma once

#include <string>

#include "joist/model/column_batch.h"

namespace joist::rows {

// Text that is the same for values that a YAML file cannot tell apart: 1 and 1.0, a row and a map,
// keys in any order, a null field and an absent one, text and its bytes.
std::string Canonical(Datum value);

}  // namespace joist::rows
