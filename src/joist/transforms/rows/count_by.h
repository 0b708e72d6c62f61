#pragma once

#include <cstddef>
#include <vector>

#include "joist/model/pipeline.h"
#include "joist/model/row.h"

namespace joist::rows {

// A row for each group in each window: the values of these fields, and then how many rows have
// them.
PCollection<Row> CountBy(const PCollection<Row>& rows, const std::vector<std::size_t>& fields);

}  // namespace joist::rows
