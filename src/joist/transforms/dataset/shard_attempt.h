#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "joist/transforms/dataset/planned_row.h"
#include "joist/transforms/dataset/receipt.h"
#include "joist/transforms/dataset/rejects.h"
#include "joist/transforms/dataset/shard_writer.h"
#include "joist/transforms/image/prepare_images.h"

namespace joist::dataset {

// One try at writing a shard, under names of its own. Any number may run at once, on any machines:
// the first to commit wins, and the others delete what they wrote when they are destroyed.
class ShardAttempt {
 public:
  ShardAttempt(Layout layout, ShardFormat format, const ShardPlan& plan,
               std::int64_t started_millis);
  ShardAttempt(const ShardAttempt&) = delete;
  ShardAttempt& operator=(const ShardAttempt&) = delete;
  ~ShardAttempt();

  // Each of the shard's rows goes to one of these three.
  void Write(std::int64_t row, Row& sample);
  void Filter(const std::string& cause);
  void Reject(RejectedRow row);

  void AddTimes(const ImageStatus& status);

  bool has_all_rows() const { return rows_left_ == 0; }
  void Commit();

 private:
  void WriteRejects();
  void AddWriteTime(std::chrono::steady_clock::time_point start);

  Layout layout_;
  ShardFormat format_;
  Receipt receipt_;
  std::int64_t rows_left_;
  std::unique_ptr<ShardWriter> writer_;  // Made for the first sample.
  std::vector<RejectedRow> rejects_;
  bool may_have_won_ = false;
};

}  // namespace joist::dataset
