#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "joist/transforms/dataset/layout.h"
#include "joist/transforms/dataset/receipt.h"

namespace joist::dataset {

inline constexpr std::string_view kComplete = "complete";
inline constexpr std::string_view kTooManyRejected = "too_many_rejected";
inline constexpr std::string_view kEmpty = "empty";

// What _summary.json holds, besides the job's inputs and settings.
struct Summary {
  struct Shard {
    std::string name;
    std::int64_t samples = 0;
    std::int64_t bytes = 0;
    std::string sha256;
  };

  std::int64_t bytes() const {
    std::int64_t total = 0;
    for (const Shard& shard : shards) total += shard.bytes;
    return total;
  }

  std::string status;
  std::int64_t read = 0;
  std::int64_t written = 0;
  std::int64_t filtered = 0;
  std::int64_t rejected = 0;
  Tally causes;
  Tally filters;
  // Why the status is not "complete", and how to get more rows.
  std::vector<std::string> notes;
  double seconds = 0;  // During which some shard was being written, over all runs.
  std::vector<Shard> shards;
};

// Replaces a file of the dataset by way of the scratch folder. So a kill leaves no draft among the
// shards, and a request that is delayed until another run has taken over finds its draft swept
// away.
void Publish(const Layout& layout, const std::string& path, std::string_view contents);

// Writes _rejected.jsonl, _report.html and, last, _summary.json, all from the receipts.
// Throws Error when a shard is not finished.
void Summarize(const Layout& layout, double max_rejected);

// Deletes those three files, because shards are about to be added or deleted.
void WithdrawSummary(const Layout& layout);

Summary ReadSummary(const Layout& layout);

}  // namespace joist::dataset
