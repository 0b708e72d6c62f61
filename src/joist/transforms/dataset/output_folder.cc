#include "joist/transforms/dataset/output_folder.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"

namespace joist::dataset {
namespace {

// How `job` would make another dataset than `stored`. Empty when it would not.
std::string Difference(const JobRecord& stored, const JobRecord& job) {
  if (stored.settings.value(kOtherSteps, Json()) != job.settings.value(kOtherSteps, Json())) {
    return "its rows went through other transforms";
  }
  for (const auto& [name, value] : job.settings.items()) {
    // A setting that an earlier release lacked is no difference.
    if (const Json before = stored.settings.value(name, value); before != value) {
      return Formatted("{} was {}, and is now {}", name, before.dump(), value.dump());
    }
  }
  const auto [before, now] = std::ranges::mismatch(stored.inputs, job.inputs);
  const auto path = [](const auto& input) { return input->at("path").template get<std::string>(); };
  if (before == stored.inputs.end()) {
    return now == job.inputs.end() ? "" : path(now) + " was not among its manifests";
  }
  if (now != job.inputs.end() && path(before) == path(now)) return path(now) + " has changed";
  return "it was made from " + path(before);
}

[[noreturn]] void ThrowStranger(const std::string& path) {
  throw UsageError(Formatted("{} is in the way, and Joist did not write it", path),
                   {.help = "move it, or choose another --output"});
}

}  // namespace

JobRecord ReadJobRecord(const Layout& layout) {
  JobRecord job;
  ReadDocument(layout.job(), [&](const Json& document) {
    job = {document.at("inputs"), document.at("settings"), document.at("access")};
  });
  return job;
}

OutputFolder::OutputFolder(Layout layout, const JobRecord& job, bool overwrite)
    : layout_(std::move(layout)), files_(storage::FileSystemFor(layout_.folder())) {
  files_.MakeFolders(layout_.folder());
  files_.MakeFolders(layout_.journal());
  lock_ = files_.TryLock(layout_.lock());
  if (!lock_) {
    throw UsageError("another run is writing to " + layout_.folder(),
                     {.help = "wait for it to end, or choose another --output"});
  }
  files_.Remove(layout_.scratch());
  files_.MakeFolders(layout_.scratch());

  std::vector<Receipt> receipts = ReadReceipts(layout_);
  FinishRenames(layout_, receipts);
  const bool start_again = overwrite || MustStartAgain(job, receipts);
  RefuseStrangers(receipts);
  if (start_again) {
    ForEach(receipts, [&](std::size_t i) { RefuseStrangersIn(receipts[i]); });
    MarkUnfinished();
    // Latest first, so that a crash here leaves a dataset that can be resumed.
    for (const Receipt& receipt : receipts | std::views::reverse) DeleteShard(receipt);
    receipts.clear();
  }
  DropDamagedShards(receipts);
  SweepJournal(receipts);

  Json document = NewDocument();
  document.update({{"inputs", job.inputs}, {"settings", job.settings}, {"access", job.access}});
  files_.Publish(layout_.job(), JsonText(document, /*indent=*/true));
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

void OutputFolder::MarkUnfinished() const {
  for (const auto& path : {layout_.summary(), layout_.rejected(), layout_.report()}) {
    files_.Remove(path);
  }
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

void OutputFolder::RefuseStrangers(const std::vector<Receipt>& receipts) const {
  std::set<std::string> recorded;
  for (const Receipt& receipt : receipts) recorded.insert(receipt.name);
  for (const storage::FileInfo& file : files_.List(layout_.folder())) {
    const std::string name = storage::BaseName(file.path);
    if (name.starts_with(kShardPrefix) && !recorded.contains(name)) ThrowStranger(file.path);
  }
  if (files_.Stat(layout_.job())) return;
  for (const auto& path : {layout_.summary(), layout_.rejected(), layout_.report()}) {
    if (files_.Stat(path)) ThrowStranger(path);
  }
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

void OutputFolder::DeleteShard(const Receipt& receipt) const {
  std::string shard = layout_.Path(receipt.name);
  if (const auto info = receipt.name.empty() ? std::nullopt : files_.Stat(shard)) {
    // A folder takes many steps to delete, and must not pass for a shard while half gone.
    if (!storage::IsBucketPath(shard)) {
      const std::string trash = storage::JoinPath(layout_.scratch(), receipt.name);
      files_.Rename(std::exchange(shard, trash), trash);
    } else if (info->is_folder) {
      files_.Remove(storage::JoinPath(shard, kFolderIndex));
    }
    files_.Remove(shard);
  }
  files_.Remove(layout_.Receipt(receipt.shard));
}

void OutputFolder::DropDamagedShards(std::vector<Receipt>& receipts) {
  const std::int64_t latest_round = LatestRound(receipts).number;
  std::vector<std::optional<std::int64_t>> sizes(receipts.size());
  ForEach(receipts, [&](std::size_t i) {
    if (!receipts[i].name.empty()) sizes[i] = SizeOfShard(layout_.Path(receipts[i].name));
  });
  std::erase_if(receipts, [&](const Receipt& receipt) {
    if (receipt.name.empty()) return false;
    const std::string path = layout_.Path(receipt.name);
    const std::optional<std::int64_t> size = sizes[&receipt - receipts.data()];
    if (size == receipt.bytes) return false;
    const std::string fault = path + (size ? " has changed size" : " is missing");
    if (receipt.round != latest_round) {
      throw UsageError(
          fault, {.cause = "it cannot be redone, since --retry-rejected has added to the dataset",
                  .help = "restore it, or add --overwrite to start again"});
    }
    RefuseStrangersIn(receipt);
    Warn(fault + ", and is written again");
    MarkUnfinished();
    DeleteShard(receipt);
    return true;
  });
  lost_a_round_ = LatestRound(receipts).number < latest_round;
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
