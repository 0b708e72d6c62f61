#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/storage/file_system.h"
#include "joist/transforms/dataset/job_record.h"
#include "joist/transforms/dataset/layout.h"
#include "joist/transforms/dataset/receipt.h"

namespace joist::dataset {

// One run's hold on a dataset's folder.
class OutputFolder {
 public:
  struct Request {
    JobRecord job;
    std::string run;  // See start_orders.h.
    bool overwrite = false;
    bool retry = false;  // Whether the run may add a round to a finished dataset.
  };

  // Locks the folder, and leaves orders after which it holds only the finished shards of this job.
  // Deletes no data itself. Throws UsageError when another run has the folder, when it holds
  // another job's dataset and `overwrite` is off, or when files that Joist did not record are in
  // the way.
  OutputFolder(Layout layout, const Request& request);
  ~OutputFolder();

  // Of the shards that stay.
  const Round& latest_round() const { return latest_round_; }
  // Whether all shards of the last retry were gone, so that it has to be run again.
  bool lost_a_round() const { return lost_a_round_; }

 private:
  // Visits each index, side by side in a bucket.
  void ForEach(const std::vector<Receipt>& receipts,
               const std::function<void(std::size_t)>& visit) const;
  bool MustStartAgain(const JobRecord& job, const std::vector<Receipt>& receipts) const;
  // Returns whether there is a summary, or a file that is made with it.
  bool RefuseStrangers(const std::vector<Receipt>& receipts) const;
  void RefuseStrangersIn(const Receipt& receipt) const;
  // Moves the receipts whose shards are missing or cut from `receipts` to the result.
  std::vector<Receipt> TakeDamaged(std::vector<Receipt>& receipts) const;
  std::optional<std::int64_t> SizeOfShard(const std::string& path) const;
  void SweepJournal(const std::vector<Receipt>& receipts) const;

  Layout layout_;
  storage::FileSystem& files_;
  std::unique_ptr<storage::FileSystem::Lock> lock_;
  Round latest_round_;
  bool lost_a_round_ = false;
};

}  // namespace joist::dataset
