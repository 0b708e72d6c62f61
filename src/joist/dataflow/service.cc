#include "joist/dataflow/service.h"

#include <absl/strings/strip.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "joist/base/format.h"
#include "joist/dataflow/rules.h"

namespace joist::dataflow {
namespace {

using Json = nlohmann::json;
using storage::Credentials;
using storage::UrlEncode;

constexpr int kConflict = 409;

Json ParseReply(const std::string& body) {
  Json reply = Json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (!reply.is_object()) throw Error("Dataflow's reply is not a JSON object");
  return reply;
}

bool IsRefusal(const storage::RestReply& reply) {
  return reply.status < 500 && reply.status != 408 && reply.status != 429;
}

// A number beyond 2^53 comes as a string.
std::int64_t Integer(const Json& value) {
  if (value.is_string()) return ParseNumber("metric", value.get<std::string>());
  return value.is_number() ? value.get<std::int64_t>() : 0;
}

}  // namespace

RemoteJob::RemoteJob(const PipelineOptions& options, const JobSettings& job)
    : job_(job),
      client_(options.Get("dataflow_endpoint", "https://dataflow.googleapis.com"),
              {.kind = options.Get("no_auth") == "true" ? Credentials::Kind::kNone
                                                        : Credentials::Kind::kDefault}),
      jobs_path_(Formatted("/v1b3/projects/{}/locations/{}/jobs", UrlEncode(job.project),
                           UrlEncode(job.region))) {}

std::string RemoteJob::Call(storage::RestRequest request, std::string_view action) const {
  request.path.insert(0, jobs_path_);
  storage::RestReply reply = client_.Send(request);
  if (reply.ok()) return std::move(reply.body);
  const std::string message = Formatted("cannot {}", action);
  if (IsRefusal(reply)) throw Refused(message, {.cause = reply.Describe()});
  throw Error(message, {.cause = reply.Describe()});
}

void RemoteJob::Create(const std::string& message) {
  const std::string may_exist =
      Formatted("it may exist all the same: look for {} in the Dataflow console", job_.name);
  storage::RestReply reply;
  try {
    reply =
        client_.Send({.method = "POST", .path = jobs_path_, .body = message, .repeatable = true});
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error("cannot create the job: " + error.message(),
                {.cause = error.details().cause, .help = may_exist});
  }
  // When a reply is lost, the request is sent again and meets the job that it made. A name that is
  // taken is answered either with a conflict or with the job that has it.
  if (reply.status == kConflict) {
    id_ = FindOwnJob();
  } else if (!reply.ok()) {
    throw Error("cannot create the job",
                {.cause = reply.Describe(), .help = IsRefusal(reply) ? "" : may_exist});
  } else if (const Json job = ParseReply(reply.body);
             job.value("clientRequestId", job_.request_id) == job_.request_id) {
    id_ = job.value("id", "");
    if (id_.empty()) throw Error("Dataflow's reply names no job", {.help = may_exist});
  }
  if (id_.empty()) {
    throw Error(Formatted("a job named {} is already active in {}", job_.name, job_.region),
                {.help = "wait for it to end, or give another --job_name"});
  }
}

std::string RemoteJob::FindOwnJob() const {
  storage::NamedValues query = {{"name", job_.name}};
  while (true) {
    const Json page = ParseReply(Call({.query = query}, "list the jobs"));
    for (const Json& listed : page.value("jobs", Json::array())) {
      if (listed.value("name", "") != job_.name) continue;
      std::string id = listed.value("id", "");
      const Json job = ParseReply(
          Call({.path = "/" + UrlEncode(id), .query = {{"view", "JOB_VIEW_ALL"}}}, "read a job"));
      if (job.value("clientRequestId", "") == job_.request_id) return id;
    }
    const std::string token = page.value("nextPageToken", "");
    if (token.empty()) return "";
    query = {query.front(), {"pageToken", token}};
  }
}

std::string RemoteJob::State() const {
  const Json job = ParseReply(Call({.path = "/" + UrlEncode(id_)}, "read the job's state"));
  // A new job has no state at first.
  return std::string(absl::StripPrefix(job.value("currentState", "PENDING"), "JOB_STATE_"));
}

void RemoteJob::RequestState(std::string_view state) const {
  const Json job = {{"requestedState", Formatted("JOB_STATE_{}", state)}};
  Call({.method = "PUT", .path = "/" + UrlEncode(id_), .body = job.dump()}, "stop the job");
}

std::vector<JobLogLine> RemoteJob::NewMessages() {
  storage::NamedValues query = {{"minimumImportance", "JOB_MESSAGE_BASIC"}};
  if (!latest_time_.empty()) query.emplace_back("startTime", latest_time_);
  // Nothing counts as seen until all pages are in, so that a failure between them loses none.
  std::vector<Json> messages;
  std::string token;
  do {
    storage::RestRequest request{.path = Formatted("/{}/messages", UrlEncode(id_)), .query = query};
    if (!token.empty()) request.query.emplace_back("pageToken", token);
    const Json page = ParseReply(Call(request, "read the job's messages"));
    messages.append_range(page.value("jobMessages", Json::array()));
    token = page.value("nextPageToken", "");
  } while (!token.empty());

  std::vector<JobLogLine> lines;
  for (const Json& message : messages) {
    if (const std::string time = message.value("time", latest_time_); time != latest_time_) {
      latest_time_ = time;
      seen_.clear();
    }
    if (!seen_.insert(message.dump()).second) continue;
    const std::string importance = message.value("messageImportance", "");
    JobLogLine& line = lines.emplace_back(JobLogLine::kInfo, message.value("messageText", ""));
    if (importance == "JOB_MESSAGE_WARNING") line.level = JobLogLine::kWarning;
    if (importance == "JOB_MESSAGE_ERROR") line.level = JobLogLine::kError;
  }
  return lines;
}

Metrics RemoteJob::ReadMetrics(const std::map<std::string, std::string>& steps,
                               bool committed) const {
  const Json reply =
      ParseReply(Call({.path = Formatted("/{}/metrics", UrlEncode(id_))}, "read the metrics"));
  const Json updates = reply.value("metrics", Json::array());
  // The service repeats each part of a distribution as a number of its own.
  std::set<std::string> parts;
  for (const Json& update : updates) {
    if (!update.contains("distribution")) continue;
    for (const char* ending : {"_MIN", "_MAX", "_MEAN", "_COUNT"}) {
      parts.insert(update.value("name", Json::object()).value("name", "") + ending);
    }
  }
  Metrics metrics;
  for (const Json& update : updates) {
    const Json key = update.value("name", Json::object());
    const Json context = key.value("context", Json::object());
    const std::string name = key.value("name", "");
    const bool tentative = context.value("tentative", "") == "true";
    if (key.value("origin", "") != "user" || parts.contains(name) || tentative == committed)
      continue;

    std::string step = context.value("step", "");
    if (const auto found = steps.find(step); found != steps.end()) step = found->second;
    if (update.contains("distribution")) {
      const auto part = [&](const char* field) {
        return Integer(update["distribution"].value(field, Json()));
      };
      metrics.Merge(
          Metrics::kDistribution, step, name,
          {.count = part("count"), .sum = part("sum"), .min = part("min"), .max = part("max")});
    } else if (update.contains("scalar")) {
      metrics.Merge(Metrics::kCounter, step, name, {.count = 1, .sum = Integer(update["scalar"])});
    }
  }
  return metrics;
}

}  // namespace joist::dataflow
