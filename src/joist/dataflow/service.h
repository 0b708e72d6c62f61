#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "joist/base/error.h"
#include "joist/dataflow/job_settings.h"
#include "joist/model/metrics.h"
#include "joist/storage/rest_client.h"

namespace joist::dataflow {

// The service has answered that it will not do this. Any other Error may pass.
class Refused : public Error {
 public:
  using Error::Error;
};

struct JobLogLine {
  enum Level { kInfo, kWarning, kError };

  Level level = kInfo;
  std::string text;
};

// One job, through Dataflow's REST API. Not thread-safe. Create() comes first. All throw Error.
class RemoteJob {
 public:
  RemoteJob(const PipelineOptions& options, const JobSettings& job);

  // However often the request has to be sent, at most one job is made.
  void Create(const std::string& message);
  const std::string& id() const { return id_; }

  // States are named without "JOB_STATE_", as in "RUNNING".
  std::string State() const;
  void RequestState(std::string_view state) const;
  // The messages that no earlier call gave.
  std::vector<JobLogLine> NewMessages();
  // The pipeline's own metrics. `steps` gives the step's name for each transform's id.
  Metrics ReadMetrics(const std::map<std::string, std::string>& steps, bool committed) const;

 private:
  std::string Call(storage::RestRequest request, std::string_view action) const;
  std::string FindOwnJob() const;

  JobSettings job_;
  storage::RestClient client_;
  std::string jobs_path_;
  std::string id_;
  std::string latest_time_;
  std::set<std::string> seen_;  // The messages of that time.
};

}  // namespace joist::dataflow
