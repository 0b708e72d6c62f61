#include "joist/transforms/io/lasting_output.h"

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/bucket_mounts.h"
#include "joist/storage/path.h"

namespace joist {

void CheckOutputWillLast(const PipelineOptions& options, const std::string& path) {
  if (options.runner != RunnerKind::kDataflow || storage::IsBucketPath(path)) return;
  if (const auto buckets = options.Experiment("gcsfuse_buckets")) {
    for (const auto& [bucket, writable] : storage::ParseBucketMounts(*buckets)) {
      const std::string folder = Formatted("{}/{}/", storage::kDefaultMountRoot, bucket);
      if (writable && (path + '/').starts_with(folder)) return;
    }
  }
  const std::string problem =
      Formatted("on Dataflow, {} would be on the workers' own disks, and be lost with them", path);
  if (options.dry_run) return Warn(problem);
  throw UsageError(problem, {.help = "write to gs://, or to a bucket in gcsfuse_buckets=NAME:rw"});
}

}  // namespace joist
