#include "joist/transforms/dataset/shard_cutter.h"

#include <algorithm>
#include <utility>

#include "joist/base/units.h"

namespace joist::dataset {
namespace {

// An open shard's rows are all in memory, so wide rows make for fewer of them.
constexpr std::size_t kRecordBytesPerRow = kKiB;
constexpr std::int64_t kMostRowsToSizeFor = 1'000'000;

// Each shard of a parcel may have a file open and a buffer in use.
constexpr std::int64_t kParcelShards = 8;
constexpr std::size_t kParcelBytes = 4 * kMiB;

}  // namespace

ShardCutter::ShardCutter(const Round& round, std::set<std::int64_t> finished_shards,
                         std::int64_t shard_rows, Schema schema, std::function<void(Parcel)> emit)
    : finished_shards_(std::move(finished_shards)),
      shard_rows_(shard_rows),
      shard_record_bytes_(kRecordBytesPerRow *
                          std::clamp(shard_rows, kParcelRows, kMostRowsToSizeFor)),
      emit_(std::move(emit)),
      plan_{.number = round.first_shard, .round = round.number} {
  rows_.schema = schema;
}

// A full shard waits for the next row, to learn whether it is the last.
void ShardCutter::Add(const Row& row, const Row* record) {
  if (plan_.rows == shard_rows_ || record_bytes_ >= shard_record_bytes_) Cut();
  ++plan_.rows;
  if (!finished_shards_.contains(plan_.number)) Coder<Row>::Encode(row, rows_);
  if (record == nullptr) return;
  // Beam's row coder gives a measure that no later release will change.
  record_.Clear();
  record_.schema = record->schema();
  Coder<Row>::Encode(*record, record_);
  record_bytes_ += record_.size();
}

void ShardCutter::Finish(const Layout& layout) {
  plan_.last = true;
  if (plan_.rows > 0) {
    Cut();
    return Send();
  }
  // No row will reach the writer, so the one receipt is stored here.
  Receipt receipt{.shard = plan_.number, .round = plan_.round, .last = true};
  if (plan_.unlicensed > 0) receipt.filtered[std::string(kUnlicensed)] = plan_.unlicensed;
  Commit(layout, receipt);
}

void ShardCutter::Cut() {
  CountRows(kRowsPlanned, plan_.rows);
  if (finished_shards_.contains(plan_.number)) {
    CountRows(kRowsResumed, plan_.rows);
  } else {
    packed_.push_back(plan_);
  }
  const std::int64_t most = std::clamp<std::int64_t>(kParcelRows / shard_rows_, 1, kParcelShards);
  if (std::ssize(packed_) == most || rows_.size() >= kParcelBytes) Send();
  plan_ = {.number = plan_.number + 1, .round = plan_.round};
  record_bytes_ = 0;
}

void ShardCutter::Send() {
  if (packed_.empty()) return;
  Parcel parcel{.shards = std::exchange(packed_, {})};
  parcel.rows.assign(rows_.view());
  rows_.Clear();
  emit_(std::move(parcel));
}

}  // namespace joist::dataset
