#include "joist/portable/flink_jobs.h"

#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/yaml.h"
#include "joist/portable/job_servers/master.h"
#include "joist/storage/rest_client.h"

namespace joist::portable {
namespace {

std::string Call(const std::string& master, const storage::RestRequest& request) {
  const storage::RestClient rest(master.contains("://") ? master : "http://" + master,
                                 {.kind = storage::Credentials::Kind::kNone}, {.attempts = 3});
  return rest.Call(request, "ask Flink");
}

}  // namespace

FlinkJobs::FlinkJobs(const PipelineOptions& options, std::string job_name)
    : master_(options.Get("flink_master")), job_name_(std::move(job_name)) {
  if (IsEmbedded(master_)) master_.clear();
  if (master_.empty()) return;
  try {
    earlier_ = Unfinished();
    knows_earlier_ = true;
  } catch (const Error&) {
    // Ignored: the job server may reach a cluster that this process cannot, as over TLS.
  }
}

void FlinkJobs::CancelOwn() const {
  if (master_.empty()) return;
  try {
    if (!knows_earlier_) throw Error("its REST API did not answer");
    std::set<std::string> own = Unfinished();
    std::erase_if(own, [this](const std::string& id) { return earlier_.contains(id); });
    if (own.size() > 1) throw Error("several jobs have that name");
    for (const std::string& id : own) {
      Call(master_, {.method = "PATCH",
                     .path = "/v1/jobs/" + storage::UrlEncode(id),
                     .query = {{"mode", "cancel"}},
                     .body = "{}"});
    }
  } catch (const Error& error) {
    Warn(Formatted("the job {} may still run on the Flink cluster at {}; cancel it there: {}",
                   job_name_, master_, error.message()));
  }
}

std::set<std::string> FlinkJobs::Unfinished() const {
  const YamlNode overview = YamlNode::Parse(
      {.name = "Flink's reply", .text = Call(master_, {.path = "/v1/jobs/overview"})});
  std::set<std::string> ids;
  for (const YamlNode& job : overview.Get("jobs").items()) {
    if (job.Get("name").AsString() == job_name_ && job.Get("end-time").AsInt() < 0) {
      ids.emplace(job.Get("jid").AsString());
    }
  }
  return ids;
}

}  // namespace joist::portable
