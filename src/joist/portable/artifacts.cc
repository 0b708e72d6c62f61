#include "joist/portable/artifacts.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>

#include "joist/base/units.h"
#include "joist/portable/messages.h"

namespace joist::portable {

std::string ThisProgram() { return std::filesystem::read_symlink("/proc/self/exe"); }

void ForEachBlockOf(const std::string& path, const std::function<void(std::string_view)>& visit) {
  std::ifstream file(path, std::ios::binary);
  std::string block(kMiB, '\0');
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    visit(std::string_view(block).substr(0, file.gcount()));
  }
  if (!file.eof()) throw SystemError("read", path, errno);
}

void StageArtifacts(const Channel& service, const std::string& token,
                    const pb::Pipeline& pipeline) {
  std::set<std::string> offered;
  for (const auto& [id, environment] : pipeline.components().environments()) {
    for (const auto& artifact : environment.dependencies()) offered.insert(artifact.type_payload());
  }
  const auto stream = service.Open(
      "/org.apache.beam.model.job_management.v1.ArtifactStagingService/"
      "ReverseArtifactRetrievalService");
  job_pb::ArtifactResponseWrapper response;
  response.set_staging_token(token);
  stream->Write(response);
  for (job_pb::ArtifactRequestWrapper request; stream->Read(request); stream->Write(response)) {
    response.Clear();
    if (request.has_resolve_artifact()) {
      *response.mutable_resolve_artifact_response()->mutable_replacements() =
          request.resolve_artifact().artifacts();
      continue;
    }
    const std::string& wanted = request.get_artifact().artifact().type_payload();
    if (!offered.contains(wanted)) {
      throw Error(service.endpoint() + " asked for a file that is no part of the job");
    }
    ForEachBlockOf(Parse<pb::ArtifactFilePayload>(wanted).path(), [&](std::string_view block) {
      response.mutable_get_artifact_response()->set_data(block);
      stream->Write(response);
    });
    response.mutable_get_artifact_response()->clear_data();
    response.set_is_last(true);
  }
  stream->EndWrites();
  stream->Finish();
}

}  // namespace joist::portable
