#pragma once

#include <string>
#include <vector>

#include "joist/workflow/spec/spec.h"

namespace joist::workflow {

// What a pipeline asks for that Kubeflow's own servers accept and then get wrong, as the source of
// release 2.17 shows: a sentence for each, which names the task.
std::vector<std::string> KubeflowGaps(const Component& root);

}  // namespace joist::workflow
