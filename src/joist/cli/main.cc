// The `joist` command: flags in, a subcommand out.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "joist/base/version.h"
#include "joist/cli/flags.h"
#include "joist/cli/images_command.h"
#include "joist/cli/inspect_command.h"
#include "joist/launch/flags.h"
#include "joist/launch/main.h"

namespace joist::cli {
namespace {

CLI::App* AddImages(CLI::App& app, dataset::ImagesJob& job) {
  CLI::App* command = app.add_subcommand(
      "images", "Turn manifests of image URLs and captions into training shards");
  command->add_option("MANIFEST", job.manifests, "Files, folders or globs")->required();
  command->add_option("-o,--output", job.output, "The dataset's folder")
      ->required()
      ->type_name("DIR");
  AddFlags(*command, "Dataset", job.dataset);
  AddFlags(*command, "Images", job.image);
  AddFlags(*command, "Manifests", job.manifest);
  AddFlags(*command, "Fetching", job.access);
  AddFlags(*command, "Fetching", job.network);
  command->footer(R"(Pipeline:
          --threads N         The cores to use; else all
          --memory-limit SIZE For queues and open shards; else 64MB a thread
          --dry-run           Check the settings, print the stages and touch nothing)");
  return command;
}

// In a flag's name, "_" is "-". CLI11 takes its arguments last first.
std::vector<std::string> ForCli11(std::vector<std::string> arguments) {
  for (std::string& argument : arguments) {
    if (!argument.starts_with("--")) continue;
    std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  }
  std::ranges::reverse(arguments);
  return arguments;
}

int Run(std::vector<std::string> arguments) {
  CLI::App app("Joist prepares ML datasets.", "joist");
  app.set_version_flag("--version", "joist " + std::string(Version()));
  app.get_formatter()->column_width(30);
  app.get_formatter()->right_column_width(70);
  app.get_formatter()->enable_footer_formatting(false);

  dataset::ImagesJob job;
  const CLI::App* images = AddImages(app, job);

  std::string path;
  bool as_json = false;
  CLI::App* inspect = app.add_subcommand(
      "inspect", "Show a dataset's schema, counts and first rows, and verify it");
  inspect->add_option("PATH", path, "A dataset's folder, a shard or a glob")->required();
  inspect->add_flag("--json", as_json, "Print one JSON object");

  PipelineOptions options;
  try {
    app.require_subcommand(0, 1);
    app.parse(ForCli11(ParsePipelineOptions(std::move(arguments), options)));
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
    throw UsageError(error.what(), {.help = "see joist " + command + "--help"});
  }
  if (images->parsed()) return RunImages(job, options);
  if (inspect->parsed()) return RunInspect(path, as_json, WithMachineDefaults(options).threads);
  throw UsageError("a command is needed", {.help = "see joist --help"});
}

}  // namespace
}  // namespace joist::cli

int main(int argc, char** argv) {
  // A running job handles Ctrl-C itself. Before and after one, there is nothing to tidy.
  std::signal(SIGINT, [](int /*signal*/) { _exit(130); });
  // So that passing a limit on file size is a failed write, with its message.
  std::signal(SIGXFSZ, SIG_IGN);
  return joist::RunProgram([&] { return joist::cli::Run({argv + 1, argv + argc}); });
}
