#include "joist/portable/worker/boot.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/portable/rpc.h"
#include "joist/portable/times.h"
#include "joist/portable/translate.h"
#include "joist/portable/urns.h"
#include "joist/portable/worker/reports.h"

namespace joist::portable {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kRetrieval =
    "/org.apache.beam.model.job_management.v1.ArtifactRetrievalService/";

fn_pb::ProvisionInfo Provision(WorkerAddresses& addresses) {
  if (addresses.provision.empty()) return {};
  const Channel channel(addresses.provision, addresses.id);
  channel.WaitUntilConnected(30s);  // A container may be up before its runner is.
  fn_pb::GetProvisionInfoResponse response;
  channel.Call("/org.apache.beam.model.fn_execution.v1.ProvisionService/GetProvisionInfo",
               fn_pb::GetProvisionInfoRequest(), response);
  const fn_pb::ProvisionInfo& info = response.info();
  const auto take = [](const pb::ApiServiceDescriptor& given, std::string& address) {
    if (!given.url().empty()) address = given.url();
  };
  take(info.control_endpoint(), addresses.control);
  take(info.logging_endpoint(), addresses.logging);
  take(info.artifact_endpoint(), addresses.artifact);
  take(info.status_endpoint(), addresses.status);
  return info;
}

bool IsStagedProgram(const pb::ArtifactInformation& artifact) {
  return artifact.role_urn() == urn::kStagingRole &&
         Parse<pb::ArtifactStagingToRolePayload>(artifact.role_payload())
             .staged_name()
             .ends_with(kStagedProgram);
}

// What the runner has named may only stand for the files, which it finds when asked.
job_pb::ResolveArtifactsResponse Resolve(const fn_pb::ProvisionInfo& info,
                                         const WorkerAddresses& addresses) {
  job_pb::ResolveArtifactsRequest request;
  *request.mutable_artifacts() = info.dependencies();
  job_pb::ResolveArtifactsResponse response;
  Channel(addresses.artifact, addresses.id)
      .Call(Formatted("{}ResolveArtifacts", kRetrieval), request, response);
  return response;
}

// Empty if the runner has not passed it on.
std::string ChecksumOf(const pb::ArtifactInformation& artifact) {
  if (artifact.type_urn() == urn::kFileArtifact) {
    return Parse<pb::ArtifactFilePayload>(artifact.type_payload()).sha256();
  }
  if (artifact.type_urn() != "beam:artifact:type:url:v1") return "";
  return Parse<pb::ArtifactUrlPayload>(artifact.type_payload()).sha256();
}

// The program stays in memory, since a container's writable folders may forbid running one.
[[noreturn]] void Become(const pb::ArtifactInformation& program, const WorkerAddresses& addresses) {
  const std::string name(kStagedProgram);
  const int file = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (file < 0) throw SystemError("make room for", name, errno);
  job_pb::GetArtifactRequest request;
  *request.mutable_artifact() = program;
  const auto stream = Channel(addresses.artifact, addresses.id)
                          .Open(Formatted("{}GetArtifact", kRetrieval), request);
  Digest digest(Digest::Kind::kSha256);
  for (job_pb::GetArtifactResponse block; stream->Read(block);) {
    digest.Add(block.data());
    if (write(file, block.data().data(), block.data().size()) != std::ssize(block.data())) {
      throw SystemError("store", name, errno);
    }
  }
  stream->Finish();
  if (const std::string staged = ChecksumOf(program);
      !staged.empty() && staged != digest.Finish()) {
    throw Error("the job's program is not the one that was staged",
                {.cause = "its SHA-256 differs", .help = "submit the job again"});
  }

  std::vector<std::string> command = BootCommand(name, addresses);
  command.emplace_back("--staged");
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  fexecve(file, arguments.data(), environ);
  throw Error("the worker cannot run the job's program",
              {.cause = std::generic_category().message(errno),
               .help = "build it for the worker's architecture and libraries"});
}

// While it lives, each line that is logged also goes to the runner.
class LogForwarder {
 public:
  explicit LogForwarder(const WorkerAddresses& addresses)
      : stream_(Channel(addresses.logging, addresses.id)
                    .Open("/org.apache.beam.model.fn_execution.v1.BeamFnLogging/Logging")) {
    SetLogListener([this](std::string_view line) { Send(line); });
  }
  ~LogForwarder() {
    SetLogListener(nullptr);
    stream_->EndWrites();
  }

 private:
  void Send(std::string_view line) {
    using Severity = fn_pb::LogEntry::Severity;
    fn_pb::LogEntry::List list;
    fn_pb::LogEntry& entry = *list.add_log_entries();
    entry.set_severity(line.starts_with("warning: ") ? Severity::WARN : Severity::INFO);
    SetMillis(Timestamp::Now().millis, *entry.mutable_timestamp());
    entry.set_message(AsUtf8(line));
    entry.set_log_location("joist");
    stream_->Write(list);
  }

  std::unique_ptr<ClientStream> stream_;
};

}  // namespace

void Boot(WorkerAddresses addresses, const StepSource& steps, bool is_staged) {
  const fn_pb::ProvisionInfo info = Provision(addresses);
  if (addresses.control.empty()) throw Error("the runner named no control endpoint");
  if (!is_staged && !info.dependencies().empty()) {
    const job_pb::ResolveArtifactsResponse resolved = Resolve(info, addresses);
    for (const pb::ArtifactInformation& artifact : resolved.replacements()) {
      if (IsStagedProgram(artifact)) Become(artifact, addresses);
    }
  }
  std::optional<LogForwarder> forwarder;
  if (!addresses.logging.empty()) forwarder.emplace(addresses);
  Worker(std::move(addresses), steps).Run();
}

std::vector<std::string> BootCommand(const std::string& program, const WorkerAddresses& addresses) {
  return {program,
          "worker",
          "--id=" + addresses.id,
          "--provision_endpoint=" + addresses.provision,
          "--control_endpoint=" + addresses.control,
          "--logging_endpoint=" + addresses.logging,
          "--artifact_endpoint=" + addresses.artifact};
}

}  // namespace joist::portable
