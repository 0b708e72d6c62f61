#pragma once

#include <functional>
#include <memory>
#include <string>

#include "joist/model/pipeline.h"
#include "joist/model/runner.h"
#include "joist/portable/worker_errors.h"

namespace joist::portable {

// A job service that is ready for calls. One that Joist started stops when this is destroyed.
struct JobService {
  std::string endpoint;  // HOST:PORT
  std::string log;       // The file that it writes to, for error messages; else empty.
  std::shared_ptr<void> owner;
};

// Finds or starts the service. It should call `tick` often, which throws Cancelled on Ctrl-C.
using StartJobService = std::function<JobService(const std::function<void()>& tick)>;

// Submits the pipeline over Beam's Job API, with all of PipelineOptions::beam, and follows the job.
// `start` is called in Run().
std::unique_ptr<Runner> MakeJobClient(const Pipeline& pipeline, StartJobService start);

}  // namespace joist::portable
