#pragma once

#include "joist/model/options.h"
#include "joist/transforms/dataset/images_job.h"

namespace joist::cli {

// `joist images`. Returns the exit status.
int RunImages(const dataset::ImagesJob& job, const PipelineOptions& options);

}  // namespace joist::cli
