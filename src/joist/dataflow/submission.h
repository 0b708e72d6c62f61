#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "joist/dataflow/job_settings.h"
#include "joist/dataflow/machine_type.h"
#include "joist/model/pipeline.h"

namespace joist::dataflow {

// A file for the job's staging folder.
struct StagedFile {
  std::string name;
  std::string contents;
  std::string sha256;
};

// What the workers are to run.
struct Submission {
  bool streaming = false;
  StagedFile pipeline;
  std::optional<StagedFile> program;  // Absent when the image has all the steps.
  std::string environment_id;
  std::vector<std::string> capabilities;
  std::map<std::string, std::string> steps;  // Their names, by their ids in `pipeline`.
};

bool IsStreaming(const Pipeline& pipeline);

// Translates the pipeline as it will be once staged, and stores nothing. Throws UsageError for a
// program that `machine` cannot run.
Submission Prepare(const Pipeline& pipeline, const JobSettings& job, const MachineType& machine);

}  // namespace joist::dataflow
