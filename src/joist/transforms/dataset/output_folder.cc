#include "joist/transforms/dataset/output_folder.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/start_orders.h"

namespace joist::dataset {
namespace {

[[noreturn]] void ThrowStranger(const std::string& path) {
  throw UsageError(Formatted("{} is in the way, and Joist did not write it", path),
                   {.help = "move it, or choose another --output"});
}

}  // namespace

OutputFolder::OutputFolder(Layout layout, const Request& request)
    : layout_(std::move(layout)), files_(storage::FileSystemFor(layout_.folder())) {
  files_.MakeFolders(layout_.folder());
  files_.MakeFolders(layout_.journal());
  lock_ = files_.TryLock(layout_.lock());
  if (!lock_) {
    throw UsageError("another run is writing to " + layout_.folder(),
                     {.help = "wait for it to end, or choose another --output"});
  }
  // Each question is a round trip to a bucket, so a journal with only the lock gets no more.
  const bool is_new = files_.List(layout_.journal()).size() == 1;
  if (!is_new) files_.Remove(layout_.scratch());
  files_.MakeFolders(layout_.scratch());

  std::vector<Receipt> receipts = is_new ? std::vector<Receipt>() : ReadReceipts(layout_);
  FinishRenames(layout_, receipts);
  const bool start_again = request.overwrite || (!is_new && MustStartAgain(request.job, receipts));
  const bool has_summary = RefuseStrangers(receipts);
  if (!is_new) SweepJournal(receipts);

  StartOrders orders{.job = request.job};
  if (start_again) {
    ForEach(receipts, [&](std::size_t i) { RefuseStrangersIn(receipts[i]); });
    orders.shards_to_delete = std::exchange(receipts, {});
  } else {
    const std::int64_t round_before = LatestRound(receipts).number;
    orders.shards_to_delete = TakeDamaged(receipts);
    lost_a_round_ = LatestRound(receipts).number < round_before;
  }
  latest_round_ = LatestRound(receipts);
  orders.withdraw_summary =
      has_summary && (request.retry || !latest_round_.finished || !orders.shards_to_delete.empty());
  LeaveOrders(layout_, request.run, orders);
}

OutputFolder::~OutputFolder() {
  try {
    files_.Remove(layout_.scratch());
  } catch (const Error& error) {
    Warn(error.what());
  }
}

void OutputFolder::ForEach(const std::vector<Receipt>& receipts,
                           const std::function<void(std::size_t)>& visit) const {
  storage::InParallel(receipts.size(), storage::CallsAtOnce(layout_.folder()), visit);
}

// A finished run that wrote nothing has nothing to protect, so any command replaces it.
bool OutputFolder::MustStartAgain(const JobRecord& job,
                                  const std::vector<Receipt>& receipts) const {
  if (receipts.empty() && !files_.Stat(layout_.job())) return false;
  const JobRecord stored = ReadJobRecord(layout_);
  const bool empty = std::ranges::all_of(receipts, &std::string::empty, &Receipt::name);
  if (empty && LatestRound(receipts).finished) return true;
  const std::string difference = Difference(stored, job);
  if (difference.empty()) return empty && stored.access != job.access;
  throw UsageError(layout_.folder() + " holds a dataset made with other inputs or settings",
                   {.cause = difference,
                    .help = "choose another --output, or add --overwrite to replace the dataset"});
}

bool OutputFolder::RefuseStrangers(const std::vector<Receipt>& receipts) const {
  std::set<std::string> recorded;
  for (const Receipt& receipt : receipts) recorded.insert(receipt.name);
  const std::array of_summary = {layout_.summary(), layout_.rejected(), layout_.report()};
  std::string summary;
  for (const storage::FileInfo& file : files_.List(layout_.folder())) {
    const std::string name = storage::BaseName(file.path);
    if (name.starts_with(kShardPrefix) && !recorded.contains(name)) ThrowStranger(file.path);
    if (std::ranges::contains(of_summary, layout_.Path(name))) summary = file.path;
  }
  if (!summary.empty() && !files_.Stat(layout_.job())) ThrowStranger(summary);
  return !summary.empty();
}

// Deleting a shard that is a folder would take along what users have put there.
void OutputFolder::RefuseStrangersIn(const Receipt& receipt) const {
  const std::string shard = layout_.Path(receipt.name);
  const auto info = files_.Stat(shard);
  if (receipt.name.empty() || !info || !info->is_folder) return;
  for (const storage::FileInfo& file : files_.List(shard)) {
    if (!IsOwnFileOfFolderShard(storage::BaseName(file.path))) ThrowStranger(file.path);
  }
}

std::optional<std::int64_t> OutputFolder::SizeOfShard(const std::string& path) const {
  const auto shard = files_.Stat(path);
  if (!shard) return std::nullopt;
  if (!shard->is_folder) return shard->size;
  std::uint64_t bytes = 0;
  for (const storage::FileInfo& file : files_.List(path)) {
    if (IsOwnFileOfFolderShard(storage::BaseName(file.path))) bytes += file.size;
  }
  return bytes;
}

std::vector<Receipt> OutputFolder::TakeDamaged(std::vector<Receipt>& receipts) const {
  const std::int64_t latest_round = LatestRound(receipts).number;
  std::vector<std::optional<std::int64_t>> sizes(receipts.size());
  ForEach(receipts, [&](std::size_t i) {
    if (!receipts[i].name.empty()) sizes[i] = SizeOfShard(layout_.Path(receipts[i].name));
  });
  std::vector<Receipt> sound;
  std::vector<Receipt> damaged;
  for (const auto& [receipt, size] : std::views::zip(receipts, sizes)) {
    if (receipt.name.empty() || size == receipt.bytes) {
      sound.push_back(receipt);
      continue;
    }
    const std::string path = layout_.Path(receipt.name);
    const std::string fault = path + (size ? " has changed size" : " is missing");
    if (receipt.round != latest_round) {
      throw UsageError(
          fault, {.cause = "it cannot be redone, since --retry-rejected has added to the dataset",
                  .help = "restore it, or add --overwrite to start again"});
    }
    RefuseStrangersIn(receipt);
    Warn(fault + ", and is written again");
    damaged.push_back(receipt);
  }
  receipts = std::move(sound);
  return damaged;
}

// Deletes what unfinished attempts left.
void OutputFolder::SweepJournal(const std::vector<Receipt>& receipts) const {
  std::set<std::string> needed = {layout_.lock(), layout_.job(), layout_.scratch()};
  for (const Receipt& receipt : receipts) {
    needed.insert(layout_.Receipt(receipt.shard));
    needed.insert(layout_.AttemptRejects(receipt.shard, receipt.attempt));
  }
  for (const storage::FileInfo& file : files_.List(layout_.journal())) {
    const std::string path = storage::JoinPath(layout_.journal(), storage::BaseName(file.path));
    if (!needed.contains(path)) files_.Remove(path);
  }
}

}  // namespace joist::dataset
