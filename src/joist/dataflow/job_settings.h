#pragma once

#include <map>
#include <string>

#include "joist/model/options.h"

namespace joist::dataflow {

// Where and under what name a job is created.
struct JobSettings {
  // Reads and checks what DataflowRunner needs. Each call makes a new request id, and with it new
  // folders. Throws UsageError.
  static JobSettings From(const PipelineOptions& options);

  std::string project;
  std::string region;
  std::string name;
  std::string request_id;
  std::string staging_folder;  // This job's own, under --staging_location.
  std::string temp_folder;     // Likewise, under --temp_location.
  std::string image;
  std::string autoscaling;  // In the API's words, or empty.
  std::string flexrs_goal;  // Likewise.
  std::map<std::string, std::string> labels;
};

}  // namespace joist::dataflow
