#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/graph.h"
#include "joist/portable/message_names.h"
#include "joist/portable/recipe.h"
#include "joist/portable/wire/codec.h"

namespace joist::portable {

// A stage that the runner has fused, in exec's terms. Its steps and collections are copies, joined
// as the runner has them, since they may come from several rebuilt graphs.
struct StagePlan {
  struct Port {
    std::string transform;
    std::string endpoint;
    ElementCodec codec;
    std::size_t step = 0;  // For a source: the one whose output it fills.
  };

  struct Side {
    std::size_t step = 0;
    std::size_t index = 0;
    ValueCodec codec;
  };

  struct Splittable {
    std::size_t step = 0;
    std::string input_tag;
    std::vector<std::string> output_tags;
    ElementCodec codec;
    std::optional<std::size_t> source;  // The one that gives it its elements one for one.
  };

  // What the runner calls a step's transform and its outputs. Empty for what it does not know.
  struct Ids {
    std::string transform;
    std::vector<std::string> outputs;
  };

  StagePlan() = default;
  StagePlan(const StagePlan&) = delete;

  PipelineOptions options;
  std::deque<Collection> collections;
  std::deque<Step> steps;  // Each after those that it reads from.
  std::vector<Ids> ids;    // For each step.
  std::vector<Port> sources;
  std::vector<Port> sinks;
  std::vector<Side> sides;
  std::vector<Splittable> splittables;
  std::string state_endpoint;
  std::string timer_endpoint;
};

// Throws Error for a stage that Joist cannot run.
void MakeStagePlan(const fn_pb::ProcessBundleDescriptor& descriptor, StepFinder& finder,
                   StagePlan& plan);

}  // namespace joist::portable
