#include "joist/cli/images_command.h"

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/cli/output.h"
#include "joist/cli/progress.h"
#include "joist/launch/job.h"

namespace joist::cli {

int RunImages(const dataset::ImagesJob& job, const PipelineOptions& options) {
  const auto summary = dataset::RunImagesJob(job, options, [&](Pipeline& pipeline) {
    Job run(pipeline);
    try {
      const Progress progress(run);
      run.Run();
    } catch (const Cancelled&) {
      Log(Formatted("Finished shards are kept. To resume, run the same command again{}.",
                    job.dataset.overwrite ? " without --overwrite" : ""));
      throw;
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

}  // namespace joist::cli
