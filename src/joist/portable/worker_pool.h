#pragma once

#include <functional>
#include <memory>
#include <string>

#include "joist/model/pipeline.h"
#include "joist/model/registry.h"

namespace joist::portable {

// Where a worker gets the steps that a runner names. What is set must outlive the worker.
struct StepSource {
  const Pipeline* launched = nullptr;    // The job's own graph, in the process that launched it.
  std::function<void(Pipeline&)> build;  // What the program gave to joist::Main.
  const Registry* registry = nullptr;
  // Called with the job's options before the first graph is rebuilt.
  std::function<void(PipelineOptions&)> prepare;
};

// Beam's external worker pool. Destruction stops its workers.
class WorkerPool {
 public:
  // Each worker is a set of threads in this process. Port 0 picks a free one. Throws UsageError.
  WorkerPool(StepSource steps, const std::string& host, int port);
  // Each worker is this program, started as Beam's boot contract says.
  WorkerPool(const std::string& host, int port);
  ~WorkerPool();

  int port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist::portable
