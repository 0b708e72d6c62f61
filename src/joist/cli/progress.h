#pragma once

#include <string>
#include <thread>

#include "joist/launch/job.h"

namespace joist::cli {

// While it lives, shows how far a run of the main job is: as a bar when standard error is a
// terminal, and else as a plain line now and then. Some runners give no counters until the end:
// then it tells of the shards that are finished in the folder `output`.
class Progress {
 public:
  Progress(const Job& job, const std::string& output);

 private:
  std::jthread thread_;
};

}  // namespace joist::cli
