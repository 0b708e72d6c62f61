#pragma once

#include <thread>

#include "joist/launch/job.h"

namespace joist::cli {

// While it lives, shows how far a run of the main job is: as a bar when standard error is a
// terminal, and else as a plain line now and then.
class Progress {
 public:
  explicit Progress(const Job& job);

 private:
  std::jthread thread_;
};

}  // namespace joist::cli
