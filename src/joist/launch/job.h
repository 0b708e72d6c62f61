#pragma once

#include <memory>

#include "joist/model/metrics.h"
#include "joist/model/pipeline.h"

namespace joist {

// One run of a pipeline, which must outlive it. All but Run() may be called from any thread at any
// time.
class Job {
 public:
  explicit Job(const Pipeline& pipeline);
  ~Job();

  // Runs to the end, once, or with `dry_run` prints the plan. Throws the Error of the step that
  // failed, or Cancelled.
  //
  // Meanwhile SIGINT and SIGTERM cancel the job. In a streaming job the first drains instead.
  Metrics Run();

  // Stops as soon as the running steps notice.
  void Cancel();
  // Stops reading unbounded sources, fires every window, and lets the job end normally.
  void Drain();
  // Includes the bundles that are still running.
  Metrics metrics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline Metrics Run(const Pipeline& pipeline) { return Job(pipeline).Run(); }

}  // namespace joist
