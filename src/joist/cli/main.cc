// The `joist` command: finds the subcommand.

#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "joist/base/version.h"
#include "joist/cli/commands.h"
#include "joist/cli/dispatch.h"
#include "joist/cli/output.h"
#include "joist/launch/flags.h"
#include "joist/launch/main.h"
#include "joist/mount/scoped_mount.h"

namespace joist::cli {
namespace {

int PrintVersion(Arguments /*arguments*/) {  // NOLINT(performance-unnecessary-value-param)
  PrintLine("joist {}", Version());
  return 0;
}

constexpr std::array kCommands = {
    Command{"images", ImagesCommand, "Turn manifests of image URLs and captions into shards"},
    Command{"inspect", InspectCommand, "Show what a dataset holds, and verify it"},
    Command{"run", RunCommand, "Run a Beam YAML pipeline"},
    Command{"test", TestCommand, "Run the tests of a Beam YAML pipeline"},
    Command{"transforms", TransformsCommand, "List the transforms that a pipeline can use"},
    Command{"mount", MountCommand, "Show a Cloud Storage bucket as a folder"},
    Command{"workflow", WorkflowCommand, "Compile, run and submit Kubeflow pipelines"},
    Command{"component", ComponentCommand, "Run a step of the captions example"},
    Command{"worker", WorkerCommand, "Run the bundles of a job on a Beam runner"},
    Command{"expansion-service", ExpansionServiceCommand, "Offer the transforms to Beam Python"},
    Command{"--version", PrintVersion, "Print the version"},
};

}  // namespace
}  // namespace joist::cli

int main(int argc, char** argv) {
  // A running job handles Ctrl-C itself. Before and after one, there is nothing to tidy.
  std::signal(SIGINT, [](int /*signal*/) { _exit(130); });
  // So that passing a limit on file size is a failed write, with its message.
  std::signal(SIGXFSZ, SIG_IGN);
  return joist::RunProgram([&] {
    const joist::cli::Arguments arguments(argv + 1, argv + argc);
    if (const auto status = joist::mount::ServeIfAsked(arguments)) return *status;
    if (joist::IsWorkerCommand(arguments)) return joist::cli::WorkerCommand(arguments);
    // mount(8) calls a link named mount.TYPE.
    if (std::string_view(program_invocation_short_name).starts_with("mount.")) {
      return joist::cli::MountHelperCommand(arguments);
    }
    return joist::cli::Dispatch("joist", "Joist prepares ML datasets.", joist::cli::kCommands,
                                arguments);
  });
}
