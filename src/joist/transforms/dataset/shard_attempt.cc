#include "joist/transforms/dataset/shard_attempt.h"

#include <algorithm>

#include "joist/base/error.h"
#include "joist/base/log.h"
#include "joist/model/time.h"
#include "joist/storage/file_system.h"
#include "joist/storage/unique_name.h"

namespace joist::dataset {

ShardAttempt::ShardAttempt(Layout layout, ShardFormat format, const ShardPlan& plan,
                           std::int64_t started_millis)
    : layout_(std::move(layout)),
      format_(std::move(format)),
      receipt_{.shard = plan.number,
               .round = plan.round,
               .last = plan.last,
               .attempt = storage::UniqueName(),
               .started_millis = started_millis},
      rows_left_(plan.rows) {
  if (plan.unlicensed > 0) receipt_.filtered[std::string(kUnlicensed)] = plan.unlicensed;
}

ShardAttempt::~ShardAttempt() {
  if (may_have_won_) return;
  writer_.reset();
  try {
    storage::FileSystem& files = storage::FileSystemFor(layout_.folder());
    files.Remove(layout_.AttemptData(receipt_.shard, receipt_.attempt));
    files.Remove(layout_.AttemptRejects(receipt_.shard, receipt_.attempt));
  } catch (const Error& error) {
    Warn(error.what());  // The next run sweeps them away.
  }
}

void ShardAttempt::Write(std::int64_t row, Row& sample) {
  const auto start = std::chrono::steady_clock::now();
  if (!writer_) {
    writer_ = ShardWriter::Open(layout_.AttemptData(receipt_.shard, receipt_.attempt), format_);
  }
  writer_->Write(row, sample);
  ++receipt_.written;
  --rows_left_;
  AddWriteTime(start);
}

void ShardAttempt::Filter(const std::string& cause) {
  ++receipt_.filtered[cause];
  --rows_left_;
}

void ShardAttempt::Reject(RejectedRow row) {
  ++(row.retryable ? receipt_.retryable : receipt_.rejected)[row.cause];
  rejects_.push_back(std::move(row));
  --rows_left_;
}

void ShardAttempt::AddTimes(const ImageStatus& status) {
  receipt_.step_nanos["fetch"] += status.fetch_nanos;
  receipt_.step_nanos["decode"] += status.decode_nanos;
  receipt_.step_nanos["resize"] += status.resize_nanos;
  receipt_.step_nanos["encode"] += status.encode_nanos;
}

void ShardAttempt::Commit() {
  const auto start = std::chrono::steady_clock::now();
  if (writer_) {
    const ShardFile file = writer_->Finish();
    receipt_.name = ShardName(receipt_.shard, format_.format);
    receipt_.bytes = file.bytes;
    receipt_.sha256 = file.sha256;
  }
  if (!rejects_.empty()) WriteRejects();
  AddWriteTime(start);
  receipt_.finished_millis = Timestamp::Now().millis;
  // If committing throws, the receipt may be stored all the same, and then its files must stay.
  may_have_won_ = true;
  may_have_won_ = dataset::Commit(layout_, receipt_);
}

void ShardAttempt::WriteRejects() {
  std::ranges::sort(rejects_, {}, &RejectedRow::row);
  const std::string path = layout_.AttemptRejects(receipt_.shard, receipt_.attempt);
  const auto file = storage::FileSystemFor(path).Create(path, storage::Durability::kSynced);
  for (const RejectedRow& row : rejects_) file->Write(ToJsonLine(row));
  file->Close();
}

void ShardAttempt::AddWriteTime(std::chrono::steady_clock::time_point start) {
  receipt_.step_nanos["write"] +=
      std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

}  // namespace joist::dataset
