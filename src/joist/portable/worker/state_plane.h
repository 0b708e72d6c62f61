#pragma once

#include <memory>
#include <string>

#include "joist/portable/wire/runner_state.h"

namespace joist::portable {

// The streams on which a worker's bundles reach the runner's state. Thread-safe.
class StatePlane {
 public:
  explicit StatePlane(std::string worker_id);
  ~StatePlane();

  // For the bundle whose id is in `instruction` at the time of each call. Both that and this must
  // outlive the result. It connects when first used.
  std::unique_ptr<RunnerState> Open(const std::string& endpoint, const std::string& instruction);

  // Makes all calls fail, now and later.
  void Stop();

 private:
  struct State;
  class Client;
  std::unique_ptr<State> state_;
};

}  // namespace joist::portable
