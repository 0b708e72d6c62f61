#pragma once

#include <functional>
#include <string>

#include "joist/embedded/resources.h"
#include "joist/model/graph.h"

namespace joist::embedded {

// Runs a graph on this machine, in rounds. In each, every stage in turn does the work that is due
// and then advances its watermark. A batch job is one round.
//
// The graph and options must outlive it. All but Run() is thread-safe.
class Runner {
 public:
  Runner(const Graph& graph, const PipelineOptions& options) : graph_(graph), resources_(options) {}

  // Calls `tick` on this thread about a hundred times a second. Throws Error or Cancelled.
  void Run(const std::function<void()>& tick);
  // The stages that Run() would run, for people.
  std::string Describe() const;

  void Cancel() { resources_.cancelled = true; }
  void Drain() { resources_.draining = true; }
  Metrics metrics() const;

 private:
  const Graph& graph_;
  Resources resources_;
};

}  // namespace joist::embedded
