// The v1 API of Vertex AI Pipelines.

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <random>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/workflow/flow/flow.h"
#include "joist/workflow/remote/service.h"

namespace joist::workflow {
namespace {

// Lower-case letters, digits and hyphens, from a letter, and under 128 of them.
std::string NewJobId(const std::string& pipeline) {
  std::string name = TaskName(pipeline);
  if (name.empty() || !absl::ascii_isalpha(name[0])) name.insert(0, "job-");
  return Formatted("{:.100}-{}-{:04x}", name,
                   absl::FormatTime("%Y%m%d%H%M%S", absl::Now(), absl::UTCTimeZone()),
                   std::random_device()() & 0xffff);
}

class Vertex final : public Service {
 public:
  explicit Vertex(const SubmitSettings& settings)
      : settings_(settings),
        endpoint_{settings.endpoint, settings.token_file, storage::Credentials::Kind::kDefault},
        jobs_(Formatted("/v1/projects/{}/locations/{}/pipelineJobs",
                        storage::UrlEncode(settings.project), settings.region)) {
    // The region becomes part of the host that gets the credentials.
    if (settings.project.empty() || settings.region.empty() ||
        TaskName(settings.region) != settings.region) {
      throw UsageError("Vertex AI needs --project, and a --region such as us-central1");
    }
    if (!settings.experiment.empty() || !settings.user_namespace.empty()) {
      throw UsageError("--experiment and --namespace are for Kubeflow Pipelines, not Vertex AI");
    }
    if (endpoint_.url.empty())
      endpoint_.url = Formatted("https://{}-aiplatform.googleapis.com", settings.region);
  }

  std::string Start(const Document& document, const Json& parameters) override {
    const std::string root = settings_.pipeline_root.empty()
                                 ? Text(At(document.spec, "defaultPipelineRoot"))
                                 : settings_.pipeline_root;
    if (!root.starts_with("gs://"))
      throw UsageError("Vertex AI needs --pipeline-root gs://BUCKET/FOLDER");
    if (!document.platform.is_null())
      Warn("Vertex AI does not take the pipeline's Kubernetes settings");
    const std::string pipeline = Text(At(document.spec, "pipelineInfo", "name"));
    Json job = {{"displayName", settings_.name.empty() ? pipeline : settings_.name},
                {"pipelineSpec", document.spec},
                {"runtimeConfig", {{"gcsOutputDirectory", root}, {"parameterValues", parameters}}}};
    if (!settings_.service_account.empty()) job["serviceAccount"] = settings_.service_account;
    std::string id = NewJobId(pipeline);
    const Json created = endpoint_.Call(
        {.method = "POST", .path = jobs_, .query = {{"pipelineJobId", id}}, .body = JsonText(job)},
        "start the job");
    Log("started " + Required(created, "name"));
    return id;
  }

  Status Poll(const std::string& id) override {
    const Json job = endpoint_.Call({.path = jobs_ + "/" + id}, "follow the job");
    const std::string state =
        absl::AsciiStrToLower(absl::StripPrefix(Text(At(job, "state")), "PIPELINE_STATE_"));
    return {.state = state,
            .has_ended = state == "succeeded" || state == "failed" || state == "cancelled",
            .error = Text(At(job, "error", "message"))};
  }

  void Cancel(const std::string& id) override {
    endpoint_.Call(
        {.method = "POST", .path = jobs_ + "/" + id + ":cancel", .body = "{}", .repeatable = true},
        "cancel the job");
  }

 private:
  const SubmitSettings& settings_;
  Endpoint endpoint_;
  std::string jobs_;
};

}  // namespace

std::unique_ptr<Service> VertexService(const SubmitSettings& settings) {
  return std::make_unique<Vertex>(settings);
}

}  // namespace joist::workflow
