#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "joist/model/graph.h"

namespace joist::embedded {

// A collection that is stored on its way from some stages to one step of others.
struct Link {
  const Collection* collection = nullptr;
  const Step* consumer = nullptr;
  const SideInput* side = nullptr;  // Null for the main input.
  std::set<std::size_t> from;       // Stages.
  std::set<std::size_t> to;
};

// Steps that are fused: they hand each other batches in memory, on one thread.
struct Stage {
  std::vector<const Step*> steps;
  std::set<std::size_t> after;  // The stages that it reads from.
};

// A step after a Flatten is in the stage of each of the Flatten's inputs, so merging costs nothing.
struct Plan {
  std::vector<Stage> stages;
  std::vector<Link> links;
  std::vector<std::size_t> order;  // Of the stages, each after those that it reads from.
};

// Throws UsageError when a collection that must be stored has no coder.
Plan MakePlan(const Graph& graph);

// The stages and their steps, for people.
std::string DescribePlan(const Graph& graph, const Plan& plan);

}  // namespace joist::embedded
