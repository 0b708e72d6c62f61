#pragma once

#include <string>

#include "joist/transforms/dataset/layout.h"
#include "joist/transforms/dataset/stored_json.h"

namespace joist::dataset {

// The setting that lists the steps which a pipeline has besides those of `joist images`.
inline constexpr const char* kOtherSteps = "other_steps";

// What a folder was filled from.
struct JobRecord {
  // These two decide what the dataset holds, so a resumed run must have the same.
  Json inputs;
  Json settings;
  // What the run may read. It may differ, which lets more rows through.
  Json access;
};

Json ToDocument(const JobRecord& job);
JobRecord ReadJobRecord(const Layout& layout);

// How `job` would make another dataset than `stored`. Empty when it would not.
std::string Difference(const JobRecord& stored, const JobRecord& job);

}  // namespace joist::dataset
