#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "joist/model/coder.h"
#include "joist/transforms/dataset/planned_row.h"
#include "joist/transforms/dataset/receipt.h"

namespace joist::dataset {

// The element that is reshuffled, and becomes one bundle: a shard, or a few small ones, so that
// small shards give the downloader as many rows to choose from as large ones do.
struct Parcel {
  std::vector<ShardPlan> shards;
  Bytes rows;  // Those of all its shards, encoded one after another.
};
JOIST_SCHEMA(Parcel, shards, rows);

inline constexpr std::int64_t kParcelRows = 10'000;

// Cuts one round's rows into shards, and packs those that are not finished into parcels.
// A resumed run must cut where the first did, so these rules are part of the stored format.
class ShardCutter {
 public:
  ShardCutter(const Round& round, std::set<std::int64_t> finished_shards, std::int64_t shard_rows,
              Schema schema, std::function<void(Parcel)> emit);

  // `record` is the manifest's own, or null for a row that could not be read.
  void Add(const Row& row, const Row* record);
  void CountUnlicensed() { ++plan_.unlicensed; }
  void Finish(const Layout& layout);

 private:
  void Cut();
  void Send();

  std::set<std::int64_t> finished_shards_;
  std::int64_t shard_rows_;
  std::size_t shard_record_bytes_;
  std::function<void(Parcel)> emit_;

  ShardPlan plan_;
  std::size_t record_bytes_ = 0;
  ByteWriter record_;

  std::vector<ShardPlan> packed_;
  ByteWriter rows_;
};

}  // namespace joist::dataset
