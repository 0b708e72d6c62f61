#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/storage/file_system.h"
#include "joist/transforms/dataset/layout.h"
#include "joist/transforms/dataset/receipt.h"
#include "joist/transforms/dataset/stored_json.h"

namespace joist::dataset {

// The setting that lists the steps which a pipeline has besides those of `joist images`.
inline constexpr const char* kOtherSteps = "other_steps";

// What a folder was filled from.
struct JobRecord {
  // These two decide what the dataset holds, so a resumed run must have the same.
  Json inputs;
  Json settings;
  // What the run may read. It may differ, which lets more rows through.
  Json access;
};

JobRecord ReadJobRecord(const Layout& layout);

// One run's hold on a dataset's folder.
class OutputFolder {
 public:
  // Locks the folder and leaves in it only the finished shards of this job. Throws UsageError,
  // having deleted no data, when another run has the folder, when it holds another job's dataset
  // and `overwrite` is off, or when files that Joist did not record are in the way.
  OutputFolder(Layout layout, const JobRecord& job, bool overwrite);
  ~OutputFolder();

  // Withdraws the summary and what is made with it, because shards are about to be added.
  void MarkUnfinished() const;
  // Whether all shards of the last retry were gone, so that it has to be run again.
  bool lost_a_round() const { return lost_a_round_; }

 private:
  // Visits each index, side by side in a bucket.
  void ForEach(const std::vector<Receipt>& receipts,
               const std::function<void(std::size_t)>& visit) const;
  bool MustStartAgain(const JobRecord& job, const std::vector<Receipt>& receipts) const;
  void RefuseStrangers(const std::vector<Receipt>& receipts) const;
  void RefuseStrangersIn(const Receipt& receipt) const;
  void DeleteShard(const Receipt& receipt) const;
  void DropDamagedShards(std::vector<Receipt>& receipts);
  std::optional<std::int64_t> SizeOfShard(const std::string& path) const;
  void SweepJournal(const std::vector<Receipt>& receipts) const;

  Layout layout_;
  storage::FileSystem& files_;
  std::unique_ptr<storage::FileSystem::Lock> lock_;
  bool lost_a_round_ = false;
};

}  // namespace joist::dataset
