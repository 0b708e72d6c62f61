#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "joist/model/options.h"
#include "joist/storage/bucket_mounts.h"

namespace joist {

// The buckets that --experiments="gcsfuse_buckets=a;b:ro;c:rw" shows as folders wherever a job's
// steps run. They lie under /var/opt/google/gcs, or under the experiment gcsfuse_root.
class MountedBuckets {
 public:
  // Throws UsageError for a mistake in either experiment.
  explicit MountedBuckets(const PipelineOptions& options);

  // Where a gs:// path is found among the folders. Any other path stays as it is. Throws UsageError
  // for a bucket that the job does not mount.
  std::string LocalPath(std::string_view path) const;

  // Mounts those that this machine lacks, for as long as `options` or a copy of it lasts, and for
  // as long as other jobs that have found them there.
  void Mount(PipelineOptions& options) const;

 private:
  std::vector<storage::BucketMount> buckets_;
  std::string root_;
};

}  // namespace joist
