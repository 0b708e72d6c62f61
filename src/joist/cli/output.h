#pragma once

#include <cstdio>
#include <format>
#include <string>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/transforms/dataset/summary.h"

namespace joist::cli {

// Writes a result to standard output, at once, so that it stays in order with messages.
template <typename... Args>
void PrintLine(std::format_string<Args...> pattern, Args&&... arguments) {
  const std::string line = Formatted(pattern, std::forward<Args>(arguments)...) + '\n';
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
}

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
