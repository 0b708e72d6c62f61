#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/cli/commands.h"
#include "joist/cli/flags.h"
#include "joist/cli/output.h"
#include "joist/cli/progress.h"
#include "joist/cli/row_counts.h"
#include "joist/launch/job.h"
#include "joist/launch/runners.h"
#include "joist/transforms/dataset/images_job.h"

namespace joist::cli {
namespace {

int RunImages(const dataset::ImagesJob& job, const PipelineOptions& options) {
  const auto summary = dataset::RunImagesJob(job, options, [&](Pipeline& pipeline) {
    const auto how_to_resume = [&] {
      const bool overwritten = job.dataset.overwrite && dataset::HasBegun(job, pipeline);
      return Formatted("the same command{} resumes", overwritten ? " without --overwrite" : "");
    };
    Job run(pipeline);
    try {
      const Progress progress(run, job.output);
      run.Run();
    } catch (const Cancelled&) {
      Log("Finished shards are kept: " + how_to_resume());
      throw;
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      // The element is a row in the job's inner form, which tells a user nothing.
      throw Error(error.message(), {.at = error.details().at,
                                    .cause = error.details().cause,
                                    .help = "once that is put right, " + how_to_resume()});
    }
  });
  if (!summary) return 0;

  PrintLine("{}: {} in {}, {}, made in {}", job.output, CountOf(summary->written, "sample"),
            CountOf(std::ssize(summary->shards), "shard"), FormatBytes(summary->bytes()),
            FormatDuration(summary->seconds));
  PrintLine("rows: {}", DescribeRows(*summary));
  PrintLine("report: {}", dataset::Layout(job.output).report());

  // A summary that is not complete says why in its first note.
  const bool failed = summary->status != dataset::kComplete;
  for (const std::string& note : summary->notes) {
    Log((failed && &note == &summary->notes.front() ? "error: " : "note: ") + note);
  }
  return failed ? 1 : 0;
}

}  // namespace

int ImagesCommand(Arguments arguments) {
  dataset::ImagesJob job;
  Flags flags("joist images", "Turn manifests of image URLs and captions into training shards",
              "images");
  flags.Advise(kImg2datasetFlags);
  flags.Require("MANIFEST", &job.manifests, "Files, folders or globs");
  flags.Require("-o,--output", &job.output, "The dataset's folder");
  flags.AddSettings("Dataset", job.dataset);
  flags.AddSettings("Images", job.image);
  flags.AddSettings("Manifests", job.manifest);
  flags.AddSettings("Fetching", job.access);
  flags.AddSettings("Fetching", job.network);
  flags.SetFooter(R"(Pipeline:
  --runner NAME        Where to run; else on this machine. See docs/runners.md
  --threads N          The cores to use; else all
  --memory-limit SIZE  For queues and open shards; else 64MB a thread
  --dry-run            Check the settings, print the stages and touch nothing)");
  PipelineOptions options;
  if (!flags.Parse(std::move(arguments), options)) return 0;
  PrepareMachine(options);
  return RunImages(job, options);
}

}  // namespace joist::cli
