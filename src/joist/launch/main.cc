#include "joist/launch/main.h"

#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/launch/flags.h"
#include "joist/launch/runners.h"
#include "joist/launch/worker_main.h"
#include "joist/mount/scoped_mount.h"

namespace joist {
namespace {

void Report(const Metrics& metrics) {
  for (const auto& [kind, step, name, value] : metrics.entries()) {
    std::string text = FormatCount(kind == Metrics::kGauge ? value.latest : value.sum);
    if (kind == Metrics::kDistribution) {
      text = Formatted("{} values from {} to {}, sum {}", FormatCount(value.count),
                       FormatCount(value.min), FormatCount(value.max), text);
    }
    Log(Formatted("{}{}{}: {}", step, step.empty() ? "" : ": ", name, text));
  }
}

int RunPipeline(const std::string& program, const std::vector<std::string>& arguments,
                const std::function<void(Pipeline&)>& build) {
  if (const auto status = mount::ServeIfAsked(arguments)) return *status;
  if (IsWorkerCommand(arguments)) return WorkerMain(arguments, {.build = build});
  if (std::ranges::contains(arguments, "--help") || std::ranges::contains(arguments, "-h")) {
    const std::string help = Formatted(
        "usage: {} [--NAME VALUE]...\n\nBesides its own options, every pipeline takes:\n{}",
        program, PipelineOptionsHelp());
    std::fputs(help.c_str(), stdout);
    return 0;
  }
  // The program sees them all, since one of its own, such as --label, may be Beam's too.
  PipelineOptions options{.arguments = arguments};
  ParsePipelineOptions(arguments, options);
  PrepareMachine(options);
  Pipeline pipeline(std::move(options));
  pipeline.graph().from_main = true;
  build(pipeline);
  PipelineOptions ignored;
  if (const auto unknown = ParsePipelineOptions(pipeline.unread_arguments(), ignored);
      !unknown.empty()) {
    throw UsageError(Formatted("unknown argument \"{}\"", unknown.front()),
                     {.help = "quote a glob, so that the shell does not expand it"});
  }
  Report(Run(pipeline));
  return 0;
}

int DescribingOffline(const std::function<int()>& body, bool from_main) {
  try {
    return body();
  } catch (const GraphNeedsNetwork& stopped) {
    Log("note: the steps depend on files in Cloud Storage, so this dry run has not checked them");
    Pipeline empty(stopped.options);
    empty.graph().from_main = from_main;
    Run(empty);
    return 0;
  }
}

}  // namespace

int Main(int argc, char** argv, const std::function<void(Pipeline&)>& build) {
  const auto body = [&] { return RunPipeline(argv[0], {argv + 1, argv + argc}, build); };
  return RunProgram([&] { return DescribingOffline(body, /*from_main=*/true); });
}

int RunProgram(const std::function<int()>& body) {
  const auto fail = [](const std::string& message, int status) {
    SetStatusLine("");
    Log(message);
    return status;
  };
  try {
    return DescribingOffline(body, /*from_main=*/false);
  } catch (const Cancelled& error) {
    return fail(error.what(), 130);
  } catch (const UsageError& error) {
    return fail(std::string("error: ") + error.what(), 2);
  } catch (const std::exception& error) {
    return fail(std::string("error: ") + error.what(), 1);
  }
}

}  // namespace joist
