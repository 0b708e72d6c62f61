#pragma once

#include "joist/workflow/run/task_runner.h"
#include "joist/workflow/spec/spec.h"

namespace joist::workflow {

// Runs a DAG to its end, with up to `jobs` tasks at once. A failure blocks only what follows it.
Outcome RunDag(const Component& dag, Values inputs, const RunFacts& run, TaskRunner& runner,
               int jobs, const StopRequested& stop);

// The shape of a DAG, for its page: a list of {name, after, note, tasks}.
Json Outline(const Component& dag);

}  // namespace joist::workflow
