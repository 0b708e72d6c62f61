// `joist component`: the steps of the captions example, with the flags of Beam's Kubeflow example.

#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/cli/builtins.h"
#include "joist/cli/commands.h"
#include "joist/cli/dispatch.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/launch/flags.h"
#include "joist/launch/job.h"
#include "joist/launch/runners.h"
#include "joist/storage/path.h"
#include "joist/transforms/components/artifact_paths.h"
#include "joist/transforms/components/ingest.h"
#include "joist/transforms/components/preprocess.h"

namespace joist::cli {
namespace {

using components::Locate;

constexpr const char* kBaseHelp = "The folder under which the data is stored";
constexpr const char* kOutputHelp = "The file to write the data's location to, on success";

int IngestCommand(Arguments arguments) {
  std::vector<std::string> sources;
  std::string base;
  std::string output_file;
  components::IngestSettings settings;
  Flags flags("joist component ingest", "Turn COCO annotations or manifests into JSON Lines",
              "captions");
  flags.Require("--source", &sources, "A file, folder or glob (repeats)");
  flags.Require("--base-artifact-path", &base, kBaseHelp);
  flags.Require("--ingested-dataset-path", &output_file, kOutputHelp);
  flags.AddSettings("Rows", settings);
  if (!flags.Parse(std::move(arguments))) return 0;

  const std::string dataset =
      components::NewArtifactPath(base, "ingestion/ingested_dataset") + ".jsonl";
  Log(CountOf(components::Ingest(sources, settings, Locate(dataset)), "row"));
  components::WriteOutputFile(output_file, dataset);
  PrintLine("{}", dataset);
  return 0;
}

int PreprocessCommand(Arguments arguments) {
  std::string input;
  std::string base;
  std::string output_file;
  std::string runner;
  std::string project;
  std::string region;
  std::string staging;
  components::PreprocessSettings settings;
  AccessSettings access;
  NetworkSettings network;
  Flags flags("joist component preprocess", "Make Avro shards of captions and torch tensors",
              "captions");
  flags.Require("--ingested-dataset-path", &input, "JSON Lines, as ingest writes them");
  flags.Require("--base-artifact-path", &base, kBaseHelp);
  flags.Require("--preprocessed-dataset-path", &output_file, kOutputHelp);
  flags.Add("--beam-runner", &runner, "DirectRunner (the default), DataflowRunner or another");
  flags.Add("--gcp-project-id", &project, "For Dataflow: the project");
  flags.Add("--region", &region, "For Dataflow: the region");
  flags.Add("--dataflow-staging-root", &staging,
            "For Dataflow: a gs:// folder for temporary files");
  flags.AddSettings("Samples", settings);
  flags.AddSettings("Fetching", access);
  flags.AddSettings("Fetching", network);
  flags.SetFooter("Pipeline:\n" + std::string(PipelineOptionsHelp()));
  // The example passes a region whatever the runner, and it is also one of Beam's options.
  for (std::string& given : TakeFlag(arguments, "region")) region = std::move(given);
  PipelineOptions options;
  if (!flags.Parse(std::move(arguments), options)) return 0;

  if (!runner.empty()) ParsePipelineOptions({"--runner", runner}, options);
  if (options.runner == RunnerKind::kDataflow) {
    if (!project.empty()) options.Set("project", project);
    if (!region.empty()) options.Set("region", region);
    if (!staging.empty()) options.Set("temp_location", Locate(staging, /*remote=*/true));
  }
  PrepareMachine(options);
  const bool remote = options.runner == RunnerKind::kDataflow;
  for (std::string& root : access.image_root) root = storage::AbsolutePath(Locate(root, remote));
  const std::string prefix =
      components::NewArtifactPath(base, "preprocessing/preprocessed_dataset");
  const std::string shards = Locate(prefix, remote);
  // Its name must not start as the shards' do, since the next step reads PREFIX*.
  const std::string rejected = storage::JoinPath(
      storage::ParentPath(shards), "rejected_" + storage::BaseName(shards) + ".jsonl");
  const components::PreprocessPaths paths{storage::AbsolutePath(Locate(input, remote)), shards,
                                          rejected};

  Pipeline pipeline(options);
  AllBuiltIns().Apply(pipeline, "PreprocessCaptions", ConfigFrom(paths, settings, access, network));
  Run(pipeline);
  if (options.dry_run) return 0;
  components::WriteOutputFile(output_file, prefix);
  PrintLine("{}", prefix);
  return 0;
}

}  // namespace

int ComponentCommand(Arguments arguments) {  // NOLINT(performance-unnecessary-value-param)
  constexpr std::array kSteps = {
      Command{"ingest", IngestCommand, "Turn COCO annotations or manifests into JSON Lines"},
      Command{"preprocess", PreprocessCommand, "Make Avro shards of captions and torch tensors"}};
  return Dispatch("joist component", "The steps of the captions example.", kSteps, arguments);
}

}  // namespace joist::cli
