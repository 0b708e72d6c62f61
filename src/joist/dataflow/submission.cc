#include "joist/dataflow/submission.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/portable/messages.h"
#include "joist/portable/translate.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::dataflow {
namespace {

namespace pb = portable::pb;

StagedFile ToStage(std::string_view name, std::string contents) {
  std::string sha256 = Digest(Digest::Kind::kSha256).Add(contents).Finish();
  return {std::string(name), std::move(contents), std::move(sha256)};
}

void CheckArchitecture(const std::string& path, std::string_view program,
                       const MachineType& machine) {
  Elf64_Ehdr header = {};
  std::memcpy(&header, program.data(), std::min(sizeof header, program.size()));
  if (!program.starts_with(ELFMAG) ||
      (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64)) {
    throw UsageError(Formatted("{} is not a Linux program for x86-64 or Arm64", path));
  }
  const bool arm = header.e_machine == EM_AARCH64;
  if (arm == machine.arm) return;
  throw UsageError(
      Formatted("{} is built for {}, and {} is {}", path, arm ? "Arm" : "x86",
                machine.name.empty() ? "the default machine" : machine.name, arm ? "x86" : "Arm"),
      {.help = Formatted("name an {} build with --worker_binary, or choose an {} machine type",
                         arm ? "x86" : "Arm", arm ? "Arm" : "x86")});
}

// Makes the environment fetch the program from the staging folder.
void DependOn(const StagedFile& program, const JobSettings& job, pb::Environment& environment) {
  pb::ArtifactUrlPayload source;
  source.set_url(storage::JoinPath(job.staging_folder, program.name));
  source.set_sha256(program.sha256);
  pb::ArtifactStagingToRolePayload role;
  role.set_staged_name(program.name);

  environment.clear_dependencies();
  pb::ArtifactInformation& artifact = *environment.add_dependencies();
  artifact.set_type_urn("beam:artifact:type:url:v1");
  artifact.set_type_payload(source.SerializeAsString());
  artifact.set_role_urn("beam:artifact:role:staging_to:v1");
  artifact.set_role_payload(role.SerializeAsString());
}

}  // namespace

bool IsStreaming(const Pipeline& pipeline) {
  return pipeline.options().Get("streaming") == "true" ||
         !std::ranges::all_of(pipeline.graph().collections, &Collection::bounded);
}

Submission Prepare(const Pipeline& pipeline, const JobSettings& job, const MachineType& machine) {
  pb::Pipeline proto;
  portable::Translate(pipeline, {portable::WorkerEnvironment::kDocker, job.image}, proto);
  auto& [id, environment] = *proto.mutable_components()->mutable_environments()->begin();
  Submission submission{
      .streaming = IsStreaming(pipeline),
      .environment_id = id,
      .capabilities = {environment.capabilities().begin(), environment.capabilities().end()}};
  for (const auto& [step, transform] : proto.components().transforms()) {
    submission.steps[step] = transform.unique_name();
  }

  std::string path = pipeline.options().Get("worker_binary");
  if (path.empty() && !environment.dependencies().empty()) {
    const std::string& payload = environment.dependencies(0).type_payload();
    path = portable::Parse<pb::ArtifactFilePayload>(payload).path();
  }
  if (!path.empty()) {
    submission.program = ToStage(portable::kStagedProgram, storage::ReadFile(path));
    CheckArchitecture(path, submission.program->contents, machine);
    DependOn(*submission.program, job, environment);
  }
  if (machine.arm) Log(Formatted("note: {} needs an arm64 build of {}", machine.name, job.image));
  submission.pipeline = ToStage("pipeline.pb", proto.SerializeAsString());
  return submission;
}

}  // namespace joist::dataflow
