#pragma once

#include <string>

#include "joist/workflow/spec/document.h"

namespace joist::workflow {

// The pipeline in a file: a spec as it is, or a flow or a component compiled. Throws UsageError,
// with file and line, for cycles, wrong types and unknown names.
Document LoadPipeline(const std::string& file);

}  // namespace joist::workflow
