#include "joist/transforms/dataset/receipt.h"

#include <algorithm>
#include <set>

#include "joist/base/error.h"
#include "joist/storage/file_system.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/stored_json.h"

namespace joist::dataset {
namespace {

void Rename(const Layout& layout, const Receipt& receipt) {
  if (receipt.name.empty()) return;
  storage::FileSystemFor(layout.folder())
      .Rename(layout.AttemptData(receipt.shard, receipt.attempt), layout.Path(receipt.name));
}

std::set<std::string> NamesIn(const std::string& folder) {
  std::set<std::string> names;
  for (const storage::FileInfo& file : storage::FileSystemFor(folder).List(folder)) {
    names.insert(storage::BaseName(file.path));
  }
  return names;
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Receipt, shard, round, last, attempt, name, bytes, sha256,
                                   written, filtered, rejected, retryable, step_nanos,
                                   started_millis, finished_millis)

bool Commit(const Layout& layout, const Receipt& receipt) {
  Json document = NewDocument();
  to_json(document, receipt);
  storage::FileSystem& files = storage::FileSystemFor(layout.folder());
  if (!files.PublishIfAbsent(layout.Receipt(receipt.shard), JsonText(document))) return false;
  Rename(layout, receipt);
  return true;
}

void FinishRenames(const Layout& layout, const std::vector<Receipt>& receipts) {
  if (receipts.empty()) return;
  const std::set<std::string> journal = NamesIn(layout.journal());
  storage::InParallel(receipts.size(), storage::CallsAtOnce(layout.folder()), [&](std::size_t i) {
    const std::string data = layout.AttemptData(receipts[i].shard, receipts[i].attempt);
    if (journal.contains(storage::BaseName(data))) Rename(layout, receipts[i]);
  });
}

void RequireShards(const Layout& layout, const std::vector<Receipt>& receipts) {
  const std::set<std::string> present = NamesIn(layout.folder());
  for (const Receipt& receipt : receipts) {
    if (receipt.name.empty() || present.contains(receipt.name)) continue;
    throw Error(layout.Path(receipt.name) + " has a receipt, but is missing",
                {.help = "run the same command again"});
  }
}

std::vector<Receipt> ReadReceipts(const Layout& layout) {
  std::vector<storage::FileInfo> files =
      storage::FileSystemFor(layout.folder()).List(layout.journal());
  std::erase_if(files, [](const auto& file) { return !file.path.ends_with(".receipt"); });
  std::vector<Receipt> receipts(files.size());
  storage::InParallel(files.size(), storage::CallsAtOnce(layout.folder()), [&](std::size_t i) {
    Receipt& receipt = receipts[i];
    ReadDocument(files[i].path, [&](const Json& document) { document.get_to(receipt); });
    // These become paths to rename and delete, and a dataset may come from anywhere.
    if ((receipt.name + receipt.attempt).contains('/') ||
        !(receipt.name.empty() || receipt.name.starts_with(kShardPrefix))) {
      throw Error(files[i].path + " is damaged", {.cause = "it names a file that is not a shard"});
    }
  });
  std::ranges::sort(receipts, {}, &Receipt::shard);
  return receipts;
}

Round LatestRound(const std::vector<Receipt>& receipts) {
  if (receipts.empty()) return {};
  const Receipt& latest = receipts.back();
  return {.number = latest.round,
          .first_shard = std::ranges::count_if(
              receipts, [&](const Receipt& receipt) { return receipt.round < latest.round; }),
          .finished = latest.last && latest.shard + 1 == std::ssize(receipts)};
}

Round NextRound(const std::vector<Receipt>& receipts) {
  const Round latest = LatestRound(receipts);
  if (!latest.finished || Retryable(receipts).empty()) return latest;
  return {.number = latest.number + 1, .first_shard = std::ssize(receipts)};
}

Tally Retryable(const std::vector<Receipt>& receipts) {
  Tally retryable;
  for (const Receipt& receipt : receipts) {
    if (receipt.round == receipts.back().round) Add(receipt.retryable, retryable);
  }
  return retryable;
}

}  // namespace joist::dataset
