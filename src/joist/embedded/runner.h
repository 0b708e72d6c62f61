#pragma once

#include <functional>
#include <string>

#include "joist/embedded/resources.h"
#include "joist/model/graph.h"
#include "joist/model/runner.h"

namespace joist::embedded {

// Runs a graph on this machine, in rounds. In each, every stage in turn does the work that is due
// and then advances its watermark. A batch job is one round.
//
// The graph and options must outlive it.
class Runner final : public joist::Runner {
 public:
  Runner(const Graph& graph, const PipelineOptions& options) : graph_(graph), resources_(options) {}

  void Run(const std::function<void()>& tick) override;
  std::string Describe() const override;
  void Cancel() override { resources_.cancelled = true; }
  void Drain() override { resources_.draining = true; }
  Metrics metrics() const override;

 private:
  const Graph& graph_;
  Resources resources_;
};

}  // namespace joist::embedded
