#pragma once

// Questions to the record of runs. The answers are what `show --json` prints.

#include <string>

#include "joist/workflow/lineage/store.h"

namespace joist::workflow {

// All runs, the latest first, each with a count of its tasks by state.
Json ListRuns(Store& store);

// One run, by its number or as "last", with its parameters and tasks. Throws UsageError.
Json DescribeRun(Store& store, const std::string& run);

// The task that made a file, and all that led to it, the latest first. `what` is a path or a URI,
// of an output or of something within one, or else the start of a checksum. Throws UsageError.
Json Trace(Store& store, const std::string& what);

// For people: "2027-01-04 13:05:09" in the local zone, and how long a run or a task took.
std::string StartOf(const Json& row);
std::string DurationOf(const Json& row);

}  // namespace joist::workflow
