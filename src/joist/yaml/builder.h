#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "joist/model/registry.h"
#include "joist/yaml/bind.h"
#include "joist/yaml/pipeline_file.h"
#include "joist/yaml/providers.h"

namespace joist::yaml {

// A transform's inputs, in the file's order. One with several collections is their union.
using Inputs = std::vector<std::pair<std::string, std::vector<PCollection<Row>>>>;

struct Outputs {
  // The one that `tag` names, or with no tag the main one. `reference` is where to report a fault.
  PCollection<Row> Get(const std::string& tag, const YamlNode& reference) const;

  RowCollections all;
  std::string error_tag;  // Of error_handling, if any.
};

// Adds the transforms of a file to a pipeline. Every step that it adds lies within a built-in, so a
// remote worker can rebuild it without the file.
class Builder {
 public:
  // What a transform takes from those around it.
  struct Surroundings {
    const Providers& providers;
    const YamlNode* windowing = nullptr;  // For sources that have none of their own.
  };

  Builder(Pipeline& pipeline, const Registry& registry, std::string folder)
      : pipeline_(pipeline), registry_(registry), folder_(std::move(folder)) {}

  Outputs Expand(const YamlNode& transform, Inputs inputs, Surroundings around);

  // Applies a built-in that has this one setting, and reports its faults within `value`.
  RowCollections ApplyWith(const char* type, const char* name, const YamlNode& value,
                           const RowCollections& inputs);
  PCollection<Row> Flatten(const std::vector<PCollection<Row>>& parts, const YamlNode& at);

  // Refuses an error output that no transform has taken.
  void CheckErrorsAreTaken() const;

  const std::string& folder() const { return folder_; }
  StepPlaces& places() { return places_; }

 private:
  struct ErrorOutput {
    YamlNode transform;
    const Collection* rows;
    std::size_t next_built_in;  // The first that may take it.
  };

  Outputs ExpandProvided(const YamlNode& transform, const Provided& provided, Inputs inputs,
                         Surroundings around);
  Outputs ExpandBuiltIn(const YamlNode& transform, const Inputs& inputs,
                        const Providers& providers);
  const TransformSpec& FindSpec(const YamlNode& type, const Providers& providers) const;
  RowCollections Connect(const YamlNode& transform, const TransformSpec& spec,
                         const Inputs& inputs);
  Outputs HandleErrors(const YamlNode& transform, const TransformSpec& spec,
                       const RowCollections& inputs, RowCollections outputs);
  // A fault in a setting is placed within `config`, past the first `skipped` steps of its path.
  RowCollections Apply(const std::string& type, const Settings& settings,
                       const RowCollections& inputs, const YamlNode& at, const YamlNode& config,
                       std::size_t skipped = 0);
  PCollection<Row> Window(const PCollection<Row>& rows, const YamlNode& windowing);

  Pipeline& pipeline_;
  const Registry& registry_;
  std::string folder_;
  StepPlaces places_;
  std::vector<ErrorOutput> error_outputs_;
  std::size_t transforms_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace joist::yaml
