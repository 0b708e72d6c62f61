#include "joist/portable/translate.h"

#include <google/protobuf/util/json_util.h>
#include <org/apache/beam/model/job_management/v1/beam_expansion_api.pb.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/base/suggest.h"
#include "joist/portable/artifacts.h"
#include "joist/portable/schemas.h"
#include "joist/portable/translator.h"
#include "joist/portable/urns.h"
#include "joist/portable/windows.h"

namespace joist::portable {
namespace {

// By WorkerEnvironment::Kind.
constexpr std::array<std::string_view, 4> kKinds = {"LOOPBACK", "EXTERNAL", "PROCESS", "DOCKER"};

pb::ProcessPayload ProcessOf(const std::string& config) {
  pb::ProcessPayload process;
  if (!config.starts_with('{')) {
    process.set_command(config);
  } else if (const auto status = google::protobuf::util::JsonStringToMessage(config, &process);
             !status.ok()) {
    throw UsageError("--environment_config does not describe a process",
                     {.cause = std::string(status.message()),
                      .help = R"(give a program's path, or {"command": PATH, "env": {...}})"});
  }
  if (process.command().empty()) process.set_command(ThisProgram());
  if (process.command().contains('/')) {
    process.set_command(std::filesystem::absolute(process.command()).string());
  }
  return process;
}

pb::ArtifactInformation ThisProgramAsArtifact() {
  pb::ArtifactFilePayload file;
  file.set_path(ThisProgram());
  Digest digest(Digest::Kind::kSha256);
  ForEachBlockOf(file.path(), [&](std::string_view block) { digest.Add(block); });
  file.set_sha256(digest.Finish());
  pb::ArtifactStagingToRolePayload role;
  role.set_staged_name(kStagedProgram);
  pb::ArtifactInformation artifact;
  artifact.set_type_urn(urn::kFileArtifact);
  artifact.set_type_payload(file.SerializeAsString());
  artifact.set_role_urn(urn::kStagingRole);
  artifact.set_role_payload(role.SerializeAsString());
  return artifact;
}

PCollection<Row> AddForeignInput(Pipeline& pipeline, const pb::Components& components,
                                 const std::string& id) {
  const pb::PCollection& proto = At(components.pcollections(), id);
  const pb::FunctionSpec& coder = At(components.coders(), proto.coder_id()).spec();
  if (coder.urn() != urn::kRow) {
    throw UsageError(Formatted("the input \"{}\" is not rows with a schema", proto.unique_name()),
                     {.cause = "its coder is " + coder.urn(),
                      .help = "make the elements with beam.Row, or declare their type"});
  }
  return AddRowInput(
      pipeline, FromProto(Parse<pb::Schema>(coder.payload())),
      FromProto(At(components.windowing_strategies(), proto.windowing_strategy_id())),
      proto.is_bounded() != pb::IsBounded::UNBOUNDED);
}

}  // namespace

WorkerEnvironment WorkerEnvironment::From(const PipelineOptions& options, Kind fallback) {
  WorkerEnvironment environment{fallback, options.Get("environment_config")};
  if (options.Find("sdk_container_image")) environment.kind = kDocker;
  if (const auto type = options.Find("environment_type")) {
    const auto* const known = std::ranges::find(kKinds, CanonicalFlag(*type), CanonicalFlag);
    if (known == kKinds.end()) {
      throw UsageError(Formatted("there is no environment type \"{}\"", *type),
                       {.help = Suggest(*type, kKinds)});
    }
    environment.kind = static_cast<Kind>(known - kKinds.begin());
  }
  if (environment.kind == kLoopback && !environment.config.empty()) {
    throw UsageError("--environment_config needs an --environment_type",
                     {.help = "choose EXTERNAL, PROCESS or DOCKER"});
  }
  if (environment.kind == kExternal && environment.config.empty()) {
    throw UsageError("--environment_type EXTERNAL needs --environment_config HOST:PORT",
                     {.help = "start a pool there with joist worker --service_port PORT"});
  }
  if (environment.kind == kProcess) ProcessOf(environment.config);
  if (environment.kind == kDocker && environment.config.empty()) {
    const char* const image = std::getenv("JOIST_WORKER_IMAGE");
    environment.config = options.Get("sdk_container_image", image != nullptr ? image : "");
    if (environment.config.empty()) {
      throw UsageError("workers in containers need an image",
                       {.help = "name it with --sdk_container_image or JOIST_WORKER_IMAGE"});
    }
  }
  return environment;
}

void ToProto(const WorkerEnvironment& environment, pb::Environment& proto) {
  proto.Clear();
  if (environment.kind == WorkerEnvironment::kProcess) {
    proto.set_urn("beam:env:process:v1");
    proto.set_payload(ProcessOf(environment.config).SerializeAsString());
  } else if (environment.kind == WorkerEnvironment::kDocker) {
    pb::DockerPayload docker;
    docker.set_container_image(environment.config);
    proto.set_urn("beam:env:docker:v1");
    proto.set_payload(docker.SerializeAsString());
    proto.add_capabilities("beam:version:sdk_base:joist:" + environment.config);
  } else {
    pb::ExternalPayload external;
    external.mutable_endpoint()->set_url(environment.config);
    proto.set_urn("beam:env:external:v1");
    proto.set_payload(external.SerializeAsString());
  }
  for (const char* capability :
       {urn::kBytes, urn::kString, urn::kDouble, urn::kKv, urn::kIterable,
        urn::kStateBackedIterable, urn::kLengthPrefix, urn::kRow, urn::kTimer, urn::kGlobalWindow,
        urn::kIntervalWindow, urn::kWindowedValue, urn::kTruncate,
        "beam:protocol:progress_reporting:v1", "beam:protocol:multi_core_bundle_processing:v1",
        "beam:protocol:worker_status:v1"}) {
    proto.add_capabilities(capability);
  }
}

void Translate(const Pipeline& pipeline, const WorkerEnvironment& environment,
               pb::Pipeline& proto) {
  pb::Environment workers;
  ToProto(environment, workers);
  if (pipeline.graph().from_main && (environment.kind == WorkerEnvironment::kExternal ||
                                     environment.kind == WorkerEnvironment::kDocker)) {
    *workers.add_dependencies() = ThisProgramAsArtifact();
  }
  proto.Clear();
  Translator translator(pipeline, workers,
                        {.in_process = environment.kind == WorkerEnvironment::kLoopback},
                        *proto.mutable_components());
  for (const auto& step : pipeline.graph().steps) translator.Add(*step);
  for (const std::string& root : translator.roots()) proto.add_root_transform_ids(root);
  for (const std::string& needed : translator.requirements()) proto.add_requirements(needed);
}

void ExpandBuiltIn(const Registry& registry, std::string_view name, const Row& config,
                   const pb::Environment& environment,
                   const expansion_pb::ExpansionRequest& request,
                   expansion_pb::ExpansionResponse& response) {
  const TransformSpec& spec = registry.Find(name);
  const auto& given = request.transform().inputs();
  Pipeline pipeline;
  RowCollections inputs;
  std::map<const Collection*, std::string> foreign;
  for (const auto& [tag, id] : given) {
    const PCollection<Row> input = AddForeignInput(pipeline, request.components(), id);
    inputs[given.size() == 1 && spec.inputs.size() == 1 ? spec.inputs[0] : tag] = input;
    foreign[input.collection()] = id;
  }
  RowCollections outputs;
  {
    const Pipeline::Scope scope(pipeline, request.transform().unique_name());
    outputs = registry.Apply(pipeline, name, config, inputs);
  }

  *response.mutable_components() = request.components();
  Translator translator(pipeline, environment, {.prefix = request.namespace_(), .beam_rows = true},
                        *response.mutable_components());
  for (const auto& [collection, id] : foreign) translator.Bind(*collection, id);
  for (const auto& step : std::span(pipeline.graph().steps).subspan(foreign.size())) {
    translator.Add(*step);
  }
  pb::PTransform& whole = *response.mutable_transform();
  whole.set_unique_name(request.transform().unique_name());
  *whole.mutable_inputs() = given;
  for (const std::string& root : translator.roots()) whole.add_subtransforms(root);
  for (const auto& [tag, output] : outputs) {
    if (output.schema().size() == 0) {
      throw UsageError(Formatted("the output \"{}\" of {} has no schema", tag, name));
    }
    (*whole.mutable_outputs())[tag] = translator.IdOf(*output.collection());
  }
  for (const std::string& needed : translator.requirements()) response.add_requirements(needed);
}

}  // namespace joist::portable
