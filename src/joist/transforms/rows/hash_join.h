#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "joist/model/pipeline.h"
#include "joist/model/row.h"

namespace joist::rows {

struct JoinSide {
  PCollection<Row> rows;
  std::vector<std::size_t> keys;    // The fields that must equal the other side's. Null never does.
  std::vector<std::size_t> fields;  // Those that the output takes,
  std::vector<std::size_t> places;  // and where it has each.
  bool outer = false;               // Whether rows without a match stay.
};

// Joins two collections within each window. Either may be larger than memory, as may one key's
// rows.
PCollection<Row> HashJoin(const std::array<JoinSide, 2>& sides, Schema output);

}  // namespace joist::rows
