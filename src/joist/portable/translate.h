#pragma once

// Joist's graphs as Beam's.

#include <string>
#include <string_view>

#include "joist/model/pipeline.h"
#include "joist/model/registry.h"
#include "joist/portable/message_names.h"

namespace joist::portable {

// Where the runner is to start workers.
struct WorkerEnvironment {
  enum Kind { kLoopback, kExternal, kProcess, kDocker };

  // Reads --environment_type, --environment_config, --sdk_container_image and $JOIST_WORKER_IMAGE.
  // Throws UsageError.
  static WorkerEnvironment From(const PipelineOptions& options, Kind fallback = kLoopback);

  Kind kind = kLoopback;
  // A worker pool's HOST:PORT; a command, or Beam's JSON that describes one; an image.
  std::string config;
};

// The name under which a user's program is staged. A worker that is given this file runs it.
inline constexpr std::string_view kStagedProgram = "joist-program";

// With the worker's capabilities, and no dependencies.
void ToProto(const WorkerEnvironment& environment, pb::Environment& proto);

// The whole job, with one environment. If the graph is from joist::Main, and the environment is a
// pool or a container, that has one dependency: this program, as a beam:artifact:type:file:v1 with
// its SHA-256, to be staged as kStagedProgram. Throws UsageError for a step that no worker could
// find.
void Translate(const Pipeline& pipeline, const WorkerEnvironment& environment, pb::Pipeline& proto);

// Answers another SDK's request for the built-in `name`, whose steps are to run in `environment`.
// Inputs must have Beam's row coder; a lone one is taken whatever its tag. Throws Error.
void ExpandBuiltIn(const Registry& registry, std::string_view name, const Row& config,
                   const pb::Environment& environment,
                   const expansion_pb::ExpansionRequest& request,
                   expansion_pb::ExpansionResponse& response);

}  // namespace joist::portable
