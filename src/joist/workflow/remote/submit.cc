#include <absl/strings/ascii.h>

#include <algorithm>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/file_system.h"
#include "joist/workflow/flow/compiler.h"
#include "joist/workflow/pause.h"
#include "joist/workflow/remote/kubeflow_gaps.h"
#include "joist/workflow/remote/service.h"
#include "joist/workflow/spec/spec.h"

namespace joist::workflow {
namespace {

void TurnCachingOff(Json& component) {
  if (!At(component, "dag").contains("tasks")) return;
  for (Json& task : component["dag"]["tasks"]) task["cachingOptions"] = Json::object();
}

void Follow(Service& service, const std::string& id, const StopRequested& stop) {
  constexpr double kLongestPause = 15;
  Service::Status last;
  for (double pause = 0.1;; pause = std::min(1.5 * pause, kLongestPause)) {
    Service::Status status;
    try {
      status = service.Poll(id);
    } catch (const Error& error) {
      throw Error(error.message(),
                  {.cause = error.details().cause,
                   .help = Formatted("{} goes on without Joist; do not submit it again", id)});
    }
    if (status.state != last.state) Log(status.state);
    last = status;
    if (status.has_ended) break;
    Pause(pause, stop);
  }
  if (last.state != "succeeded")
    throw Error(Formatted("run {} ended as {}", id, last.state), {.cause = last.error});
}

}  // namespace

Json Endpoint::Call(const storage::RestRequest& request, std::string_view action) const {
  storage::Credentials credentials = {.kind = without_token};
  if (!token_file.empty()) {
    credentials = {storage::Credentials::Kind::kToken, storage::ReadFile(token_file)};
    absl::StripAsciiWhitespace(&credentials.value);
    if (credentials.value.empty() || !std::ranges::all_of(credentials.value, absl::ascii_isgraph)) {
      throw UsageError(token_file + " must hold one token, and nothing else");
    }
  }
  // A run is worth waiting out a restart of the service; a mistyped endpoint is not.
  const bool is_poll = request.method == "GET" && request.query.empty();
  const std::string body =
      storage::RestClient(url, credentials, {.attempts = is_poll ? 20 : 5}).Call(request, action);
  std::optional<Json> reply = ParseJson(body.empty() ? "{}" : body);
  if (!reply || !reply->is_object()) {
    throw Error(
        Formatted("cannot {}: the reply is not JSON", action),
        {.at = url, .help = "check the endpoint; a login page means that it needs --token-file"});
  }
  return std::move(*reply);
}

std::string Required(const Json& reply, std::string_view key) {
  std::string text = Text(At(reply, key));
  if (text.empty()) throw Error(Formatted("the service's reply has no {}", key));
  return text;
}

void Submit(const SubmitSettings& settings, const Print& print, const StopRequested& stop) {
  const bool is_vertex = !settings.project.empty() || !settings.region.empty();
  const std::unique_ptr<Service> service =
      is_vertex ? VertexService(settings) : KubeflowService(settings);
  Document document = LoadPipeline(settings.file);
  const Spec spec = ReadSpec(document.spec, settings.file);
  const Json parameters = BindParameters(spec.root->inputs, settings.parameters);
  for (const auto& [name, value] : parameters.items()) {
    if (!spec.root->inputs.at(name).is_artifact()) continue;
    throw UsageError(
        Formatted("\"{}\" is an artifact, which a submitted run cannot be given", name),
        {.help = "take a String, and import it"});
  }
  if (!is_vertex) std::ranges::for_each(KubeflowGaps(*spec.root), Warn);
  if (settings.no_cache) {
    TurnCachingOff(document.spec["root"]);
    for (Json& component : document.spec["components"]) TurnCachingOff(component);
  }
  if (stop()) throw Cancelled();
  const std::string id = service->Start(document, parameters);
  print(id);
  try {
    if (stop()) throw Cancelled();
    if (!settings.no_wait) Follow(*service, id, stop);
  } catch (const Cancelled&) {
    Log("cancelling " + id);
    service->Cancel(id);
    throw;
  }
}

}  // namespace joist::workflow
