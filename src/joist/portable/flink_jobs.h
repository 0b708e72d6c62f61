#pragma once

#include <set>
#include <string>

#include "joist/model/options.h"

namespace joist::portable {

// Beam's job server calls a job cancelled once it has stopped waiting for it, and leaves it running
// on the Flink cluster. This cancels it there. It does nothing unless --flink_master names one.
class FlinkJobs {
 public:
  // Comes before the job is submitted, so that earlier jobs of its name are left alone.
  FlinkJobs(const PipelineOptions& options, std::string job_name);

  // Warns if it cannot.
  void CancelOwn() const;

 private:
  std::set<std::string> Unfinished() const;

  std::string master_;
  std::string job_name_;
  std::set<std::string> earlier_;
  bool knows_earlier_ = false;
};

}  // namespace joist::portable
