#pragma once

#include <string>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/transforms/dataset/summary.h"

namespace joist::cli {

// Such as "12 read = 9 written + 2 filtered (license 2) + 1 rejected (http_404 1)".
inline std::string DescribeRows(const dataset::Summary& summary) {
  const auto detail = [](const dataset::Tally& tally) {
    return tally.empty() ? "" : " (" + dataset::Describe(tally) + ")";
  };
  return Formatted("{} read = {} written + {} filtered{} + {} rejected{}",
                   FormatCount(summary.read), FormatCount(summary.written),
                   FormatCount(summary.filtered), detail(summary.filters),
                   FormatCount(summary.rejected), detail(summary.causes));
}

}  // namespace joist::cli
