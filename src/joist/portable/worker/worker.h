#pragma once

#include <memory>
#include <string>

#include "joist/portable/worker_pool.h"

namespace joist::portable {

// Where a runner listens for one worker, each as HOST:PORT. Any may be empty but `control`.
struct WorkerAddresses {
  std::string id;
  std::string provision;
  std::string control;
  std::string logging;
  std::string artifact;
  std::string status;
};

// Beam's Fn API worker. It runs the bundles that a runner asks for, each on a thread of its own.
class Worker {
 public:
  Worker(WorkerAddresses addresses, StepSource steps);
  ~Worker();

  // Serves until the runner hangs up or Stop() is called, then cancels and awaits what still runs.
  // Throws Error if the runner cannot be reached.
  void Run();
  // May be called from any thread.
  void Stop();

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace joist::portable
