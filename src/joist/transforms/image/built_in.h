#pragma once

// Registered transforms as C++ users apply them: with `|`, and with settings as structs.

#include <string>

#include "joist/model/registry.h"

namespace joist {

struct RowsAndErrors {
  PCollection<Row> rows;
  PCollection<Row> errors;
};

using RowsToRows = PTransform<const PCollection<Row>&, PCollection<Row>>;
using RowsToRowsAndErrors = PTransform<const PCollection<Row>&, RowsAndErrors>;

// The built-in `name`, which `add` registers.
RowsToRows UseBuiltIn(void (*add)(Registry&), const std::string& name, const Row& config);
RowsToRowsAndErrors UseBuiltInWithErrors(void (*add)(Registry&), const std::string& name,
                                         const Row& config);

}  // namespace joist
