#pragma once

// How a worker gets the steps that a runner names. Functions do not travel: the worker builds the
// same graph again, or the same built-in, and finds each step by its name.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "joist/model/pipeline.h"
#include "joist/model/struct_schema.h"
#include "joist/portable/worker_pool.h"

namespace joist::portable {

// What a transform of the submitted graph does.
struct StepReference {
  enum Role {
    kRun,     // The step itself.
    kPass,    // Turns the step's input number `input` into its output, encoded as that is.
    kRecast,  // Passes the step's output on, from the coder that the runner gave it.
    kBlock,   // These two go around a GroupByKey that shuffles in blocks.
    kUnblock,
    kPack,  // These two are the halves of a Reshuffle of the step's input.
    kUnpack,
  };

  std::string step;
  Role role = kRun;
  std::int64_t input = 0;
  Bytes recipe;  // Empty for a step of the launcher's own graph.
};
JOIST_SCHEMA(StepReference, step, role, input, recipe);

// The tags of a transform's outputs and side inputs.
inline std::string OutputTag(std::size_t index) { return "out" + std::to_string(index); }
inline std::string SideTag(std::size_t index) { return "side" + std::to_string(index); }

// Adds a step that stands for Rows made elsewhere. It is never run.
PCollection<Row> AddRowInput(Pipeline& pipeline, Schema schema, const Windowing& windowing,
                             bool bounded);

// Makes the references to one pipeline's steps.
class Recipes {
 public:
  // `in_process` says that workers will have the pipeline itself.
  Recipes(const Pipeline& pipeline, bool in_process);

  // Throws UsageError for a step that no worker could build.
  StepReference ReferenceTo(const Step& step, StepReference::Role role,
                            std::size_t input = 0) const;

 private:
  const Pipeline& pipeline_;
  bool in_process_;
  std::map<const Step*, std::shared_ptr<const std::string>> recipes_;
};

// Thread-safe. Steps live as long as it does.
class StepFinder {
 public:
  struct Found {
    const Step& step;
    const PipelineOptions& options;
  };

  explicit StepFinder(StepSource source);
  ~StepFinder();

  // Throws UsageError when this process builds another graph than the launcher did.
  Found Find(const StepReference& reference);

 private:
  const Pipeline& Rebuilt(const std::string& sealed);

  StepSource source_;
  std::mutex mutex_;
  bool prepared_ = false;
  std::vector<std::shared_ptr<void>> held_;
  std::map<std::string, std::unique_ptr<Pipeline>> pipelines_;
};

}  // namespace joist::portable
