#include "joist/transforms/dataset/start_orders.h"

#include <map>
#include <ranges>
#include <utility>

#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/summary.h"

namespace joist::dataset {
namespace {

// The attempt that made each shard. With it, a slow twin of the first step spares the new shards.
using Attempts = std::map<std::int64_t, std::string>;

std::string OrdersPath(const Layout& layout, const std::string& run) {
  return storage::JoinPath(layout.scratch(), "orders-" + run);
}

void DeleteShard(const Layout& layout, const Receipt& receipt) {
  storage::FileSystem& files = storage::FileSystemFor(layout.folder());
  std::string shard = layout.Path(receipt.name);
  if (const auto info = receipt.name.empty() ? std::nullopt : files.Stat(shard)) {
    // A folder takes many steps to delete, and must not pass for a shard while half gone.
    if (!storage::IsBucketPath(shard)) {
      const std::string trash = storage::JoinPath(layout.scratch(), receipt.name);
      files.Rename(std::exchange(shard, trash), trash);
    } else if (info->is_folder) {
      files.Remove(storage::JoinPath(shard, kFolderIndex));
    }
    files.Remove(shard);
  }
  files.Remove(layout.Receipt(receipt.shard));
  if (receipt.has_rejects()) files.Remove(layout.AttemptRejects(receipt.shard, receipt.attempt));
}

// Latest first, so that a crash here leaves a dataset that can be resumed.
void DeleteShards(const Layout& layout, const Attempts& doomed) {
  if (doomed.empty()) return;
  for (const Receipt& receipt : ReadReceipts(layout) | std::views::reverse) {
    const auto found = doomed.find(receipt.shard);
    if (found != doomed.end() && found->second == receipt.attempt) DeleteShard(layout, receipt);
  }
}

}  // namespace

void LeaveOrders(const Layout& layout, const std::string& run, const StartOrders& orders) {
  Attempts doomed;
  for (const Receipt& receipt : orders.shards_to_delete) doomed[receipt.shard] = receipt.attempt;
  Json document = NewDocument();
  document["job"] = ToDocument(orders.job);
  document["withdraw_summary"] = orders.withdraw_summary;
  document["delete"] = doomed;
  storage::FileSystemFor(layout.folder()).Publish(OrdersPath(layout, run), JsonText(document));
}

bool AreOrdersWaiting(const Layout& layout, const std::string& run) {
  return storage::FileSystemFor(layout.folder()).Stat(OrdersPath(layout, run)).has_value();
}

void CarryOutOrders(const Layout& layout, const std::string& run) {
  if (!AreOrdersWaiting(layout, run)) return;
  storage::FileSystem& files = storage::FileSystemFor(layout.folder());
  ReadDocument(OrdersPath(layout, run), [&](const Json& orders) {
    if (orders.at("withdraw_summary").get<bool>()) WithdrawSummary(layout);
    DeleteShards(layout, orders.at("delete").get<Attempts>());
    Publish(layout, layout.job(), JsonText(orders.at("job"), /*indent=*/true));
  });
  files.Remove(OrdersPath(layout, run));
}

}  // namespace joist::dataset
