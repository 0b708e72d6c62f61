#pragma once

// The files through which a task hands back its results.

#include <string>

#include "joist/workflow/lineage/value.h"
#include "joist/workflow/run/checksums.h"
#include "joist/workflow/spec/port.h"

namespace joist::workflow {

// The `outputs` of an ExecutorInput, all in `folder`.
Json OutputPlaces(const Ports& outputs, const std::string& folder);

// What a task has left there. Throws Error for a parameter that is missing or not of its type.
Values ReadOutputs(const Ports& outputs, const std::string& folder, Checksums& checksums);

}  // namespace joist::workflow
