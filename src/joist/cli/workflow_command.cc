#include <array>

#include "joist/cli/commands.h"
#include "joist/cli/dispatch.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/launch/interrupts.h"
#include "joist/workflow/workflow.h"

namespace joist::cli {
namespace {

constexpr const char* kFileHelp = "A flow, a component.yaml or a compiled pipeline spec";
constexpr const char* kParameterHelp =
    "NAME=VALUE of a parameter; a List or Dict as JSON (repeats)";
constexpr const char* kRootHelp = "The folder with the runs' outputs, logs and record";

void Print(const std::string& line) { PrintLine("{}", line); }

constexpr const char* kCompile = "Turn a flow into a Kubeflow pipeline spec";

int Compile(Arguments arguments) {
  Flags flags("joist workflow compile", kCompile, "workflows");
  std::string file;
  std::string output;
  flags.Require("FLOW", &file, kFileHelp);
  flags.Add("-o,--output", &output, "Where to write the spec; else to standard output");
  if (flags.Parse(std::move(arguments))) workflow::Compile(file, output, Print);
  return 0;
}

constexpr const char* kRun = "Run a pipeline on this machine, with caching and lineage";

int Run(Arguments arguments) {
  Flags flags("joist workflow run", kRun, "workflows");
  workflow::RunSettings settings;
  flags.Require("FLOW_OR_SPEC", &settings.file, kFileHelp);
  flags.Add("--param", &settings.parameters, kParameterHelp);
  flags.Add("--root", &settings.root, kRootHelp);
  flags.Add("--executor", &settings.executor,
            "docker, podman, auto for whichever works, or process to run commands on this machine");
  flags.Add("--mount", &settings.mounts, "A folder that containers may read and write (repeats)");
  flags.Add("--jobs", &settings.jobs, "Tasks at once; by default one a core, and at least 4");
  flags.Add("--no-cache", &settings.no_cache, "Run every task");
  flags.Add("--dry-run", &settings.dry_run, "Say what would run, and why");
  if (!flags.Parse(std::move(arguments))) return 0;
  const InterruptWatch interrupts;
  workflow::Run(settings, Print, [&] { return interrupts.count() > 0; });
  return 0;
}

constexpr const char* kShow = "List runs, trace an artifact, or write a run's page";

int Show(Arguments arguments) {
  Flags flags("joist workflow show", kShow, "workflows");
  workflow::ShowSettings settings;
  flags.Add("RUN", &settings.run, "A run's number, or \"last\"; without one, all are listed");
  flags.Add("--root", &settings.root, kRootHelp);
  flags.Add("--artifact", &settings.artifact,
            "Trace a path, URI or checksum back to all that made it");
  flags.Add("--page", &settings.page,
            "Write the run's DAG, timings, logs and metrics to this HTML file");
  flags.Add("--json", &settings.json, "Print JSON");
  if (flags.Parse(std::move(arguments))) workflow::Show(settings, Print);
  return 0;
}

constexpr const char* kSubmit = "Run a pipeline on Kubeflow Pipelines or Vertex AI, and follow it";

int Submit(Arguments arguments) {
  Flags flags("joist workflow submit", kSubmit, "workflows");
  workflow::SubmitSettings settings;
  flags.Require("FLOW_OR_SPEC", &settings.file, kFileHelp);
  flags.Add("--param", &settings.parameters, kParameterHelp);
  flags.Add("--endpoint", &settings.endpoint, "The service's URL; else $KF_PIPELINES_ENDPOINT");
  flags.Add("--token-file", &settings.token_file,
            "Holds a bearer token; else $KF_PIPELINES_SA_TOKEN_PATH");
  flags.Add("--namespace", &settings.user_namespace, "Your namespace, on a multi-user Kubeflow");
  flags.Add("--experiment", &settings.experiment, "Found or created; else \"Default\"");
  flags.Add("--project", &settings.project, "Submit to Vertex AI, in this project");
  flags.Add("--region", &settings.region, "The region, for Vertex AI");
  flags.Add("--name", &settings.name, "The run's display name");
  flags.Add("--pipeline-root", &settings.pipeline_root, "Where the service keeps artifacts");
  flags.Add("--service-account", &settings.service_account, "Who the tasks run as");
  flags.Add("--no-cache", &settings.no_cache, "Turn the service's cache off for every task");
  flags.Add("--no-wait", &settings.no_wait, "Return once the run has started");
  if (!flags.Parse(std::move(arguments))) return 0;
  const InterruptWatch interrupts;
  workflow::Submit(settings, Print, [&] { return interrupts.count() > 0; });
  return 0;
}

constexpr std::array kCommands = {
    Command{"compile", Compile, kCompile},
    Command{"run", Run, kRun},
    Command{"show", Show, kShow},
    Command{"submit", Submit, kSubmit},
};

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): every command has this type.
int WorkflowCommand(Arguments arguments) {
  return Dispatch("joist workflow", "Kubeflow pipelines.", kCommands, arguments);
}

}  // namespace joist::cli
