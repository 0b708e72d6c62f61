// The v2beta1 API of Kubeflow Pipelines.

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <cstdlib>

#include "joist/base/error.h"
#include "joist/base/log.h"
#include "joist/workflow/remote/service.h"

namespace joist::workflow {
namespace {

std::string OrVariable(const std::string& setting, const char* variable) {
  const char* value = std::getenv(variable);
  return setting.empty() && value != nullptr ? value : setting;
}

class Kubeflow final : public Service {
 public:
  explicit Kubeflow(const SubmitSettings& settings)
      : settings_(settings),
        endpoint_{OrVariable(settings.endpoint, "KF_PIPELINES_ENDPOINT"),
                  OrVariable(settings.token_file, "KF_PIPELINES_SA_TOKEN_PATH")} {
    if (endpoint_.url.empty()) {
      throw UsageError(
          "there is nowhere to submit to",
          {.help =
               "give --endpoint for Kubeflow Pipelines, or --project and --region for Vertex AI"});
    }
    if (!endpoint_.url.contains("://")) endpoint_.url.insert(0, "https://");
    while (endpoint_.url.ends_with('/')) endpoint_.url.pop_back();
  }

  std::string Start(const Document& document, const Json& parameters) override {
    Json run = {{"display_name", settings_.name},
                {"experiment_id", Experiment()},
                {"pipeline_spec", document.spec},
                {"runtime_config", {{"parameters", parameters}}}};
    if (settings_.name.empty()) {
      run["display_name"] =
          Text(At(document.spec, "pipelineInfo", "name")) +
          absl::FormatTime(" %Y-%m-%d %H-%M-%S", absl::Now(), absl::LocalTimeZone());
    }
    if (!document.platform.is_null()) {
      run["pipeline_spec"] = {{"pipeline_spec", document.spec},
                              {"platform_spec", document.platform}};
    }
    if (!settings_.pipeline_root.empty())
      run["runtime_config"]["pipeline_root"] = settings_.pipeline_root;
    if (!settings_.service_account.empty()) run["service_account"] = settings_.service_account;
    std::string id = Required(
        endpoint_.Call({.method = "POST", .path = "/apis/v2beta1/runs", .body = JsonText(run)},
                       "start the run"),
        "run_id");
    Log("started " + endpoint_.url + "/#/runs/details/" + storage::UrlEncode(id));
    return id;
  }

  Status Poll(const std::string& id) override {
    const Json run = endpoint_.Call({.path = RunPath(id)}, "follow the run");
    Status status = {.state = absl::AsciiStrToLower(Text(At(run, "state"))),
                     .error = Text(At(run, "error", "message"))};
    for (const char* last : {"succeeded", "failed", "skipped", "canceled"}) {
      status.has_ended |= status.state == last;
    }
    for (const Json& task : At(run, "run_details", "task_details")) {
      if (At(task, "state") != "FAILED") continue;
      status.error +=
          (status.error.empty() ? "" : "; ") + Text(At(task, "display_name")) + " failed";
    }
    return status;
  }

  void Cancel(const std::string& id) override {
    endpoint_.Call({.method = "POST", .path = RunPath(id) + ":terminate", .repeatable = true},
                   "stop the run");
  }

 private:
  static std::string RunPath(const std::string& id) {
    return "/apis/v2beta1/runs/" + storage::UrlEncode(id);
  }

  std::string Experiment() {
    const std::string name = settings_.experiment.empty() ? "Default" : settings_.experiment;
    if (const std::string id = FindExperiment(name); !id.empty()) return id;
    Json experiment = {{"display_name", name}};
    if (!settings_.user_namespace.empty()) experiment["namespace"] = settings_.user_namespace;
    try {
      return Required(
          endpoint_.Call({.method = "POST", .path = kExperiments, .body = JsonText(experiment)},
                         "create the experiment"),
          "experiment_id");
    } catch (const Error&) {
      // Somebody else may have created it meanwhile.
      if (const std::string id = FindExperiment(name); !id.empty()) return id;
      throw;
    }
  }

  // Empty if there is none.
  std::string FindExperiment(const std::string& name) {
    constexpr int kEquals = 1;
    const Json predicate = {{"operation", kEquals}, {"key", "display_name"}, {"stringValue", name}};
    storage::RestRequest request = {
        .path = kExperiments,
        .query = {{"filter", JsonText({{"predicates", Json::array({predicate})}})}}};
    if (!settings_.user_namespace.empty())
      request.query.emplace_back("namespace", settings_.user_namespace);
    const Json found = At(endpoint_.Call(request, "look for the experiment"), "experiments");
    return found.empty() ? "" : Required(found.front(), "experiment_id");
  }

  static constexpr const char* kExperiments = "/apis/v2beta1/experiments";

  const SubmitSettings& settings_;
  Endpoint endpoint_;
};

}  // namespace

std::unique_ptr<Service> KubeflowService(const SubmitSettings& settings) {
  return std::make_unique<Kubeflow>(settings);
}

}  // namespace joist::workflow
