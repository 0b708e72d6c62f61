#pragma once

#include <string>

#include "joist/workflow/lineage/store.h"

namespace joist::workflow {

// One HTML page with the DAG, timings, logs and metrics of what DescribeRun gave.
std::string RenderRunPage(Store& store, const Json& run);

}  // namespace joist::workflow
