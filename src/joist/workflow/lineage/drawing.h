#pragma once

#include "joist/workflow/spec/json.h"

namespace joist::workflow {

// Lays a run's outline out from left to right, with a box around each nested DAG. Gives {width,
// height, boxes, edges}: a box is {x, y, width, height, node, name, note, is_dag}, and an edge is
// an SVG path. Null for a DAG too large to make out.
Json DrawOutline(const Json& outline);

}  // namespace joist::workflow
