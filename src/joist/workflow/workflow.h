#pragma once

// Kubeflow pipelines: compile, run here, look back, and submit. docs/workflows.md is the manual.
// Everything throws UsageError for a bad file or setting, and Error for a failure.

#include <functional>
#include <string>
#include <vector>

namespace joist::workflow {

// Says whether the user has asked to stop. Called from any thread.
using StopRequested = std::function<bool()>;
// Takes one line of results.
using Print = std::function<void(const std::string&)>;

inline constexpr const char* kDefaultRoot = ".joist";

// Stores the pipeline spec 2.1.0 of a flow, a component or an older spec at `output`, as JSON.
// Prints it if `output` is empty.
void Compile(const std::string& file, const std::string& output, const Print& print);

struct RunSettings {
  std::string file;
  std::vector<std::string> parameters;  // NAME=VALUE
  std::string root = kDefaultRoot;
  std::string executor = "auto";
  std::vector<std::string> mounts;  // Folders that containers may read and write.
  int jobs = 0;                     // Tasks at once. Zero for the default.
  bool no_cache = false;
  bool dry_run = false;
};

// Prints the pipeline's outputs as one JSON object, or with `dry_run` a line for each task.
// Throws Error when a task has failed, and Cancelled once every child has been stopped.
void Run(const RunSettings& settings, const Print& print, const StopRequested& stop);

struct ShowSettings {
  std::string root = kDefaultRoot;
  std::string run;       // A number, or "last". Empty to list all.
  std::string artifact;  // A path, a URI or a checksum's start, to trace.
  std::string page;      // Where to write the page of `run`.
  bool json = false;
};

void Show(const ShowSettings& settings, const Print& print);

struct SubmitSettings {
  std::string file;
  std::vector<std::string> parameters;  // NAME=VALUE
  std::string endpoint;
  std::string token_file;
  std::string name;
  std::string pipeline_root;
  std::string service_account;
  bool no_cache = false;
  bool no_wait = false;
  // Kubeflow Pipelines
  std::string experiment;
  std::string user_namespace;
  // Vertex AI Pipelines, which a project selects
  std::string project;
  std::string region;
};

// Prints the run's id, and follows it. Throws Error unless it succeeds. A stop cancels the run.
void Submit(const SubmitSettings& settings, const Print& print, const StopRequested& stop);

}  // namespace joist::workflow
