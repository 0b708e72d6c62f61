#pragma once

#include "joist/model/pipeline.h"

namespace joist::rows {

// Reshuffle(), with the rows in blocks, so that the runner handles one element for many of them.
PCollection<Row> ReshuffleRows(const PCollection<Row>& input);

}  // namespace joist::rows
