#pragma once

#include <map>
#include <string>
#include <vector>

#include "joist/transforms/dataset/job_record.h"
#include "joist/transforms/dataset/rejects.h"
#include "joist/transforms/dataset/summary.h"

namespace joist::dataset {

// The first few rejected rows of each cause.
using Examples = std::map<std::string, std::vector<RejectedRow>>;

// One self-contained HTML page. Its samples are read back from the shards.
std::string RenderReport(const Layout& layout, const JobRecord& job, const Summary& summary,
                         const Examples& examples, const Tally& step_nanos);

}  // namespace joist::dataset
