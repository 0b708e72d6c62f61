#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "joist/transforms/dataset/layout.h"
#include "joist/transforms/dataset/tally.h"

namespace joist::dataset {

// The proof that a shard is finished, and what became of its rows.
struct Receipt {
  bool has_rejects() const { return !rejected.empty() || !retryable.empty(); }

  std::int64_t shard = 0;
  // Round 0 takes the manifests' rows. Each later one takes the retryable rejects of the one
  // before, into shards with the next numbers.
  std::int64_t round = 0;
  bool last = false;  // Of its round.
  std::string attempt;

  std::string name;  // Empty when no sample was written: there is no file then.
  std::int64_t bytes = 0;
  std::string sha256;

  std::int64_t written = 0;
  Tally filtered;
  Tally rejected;  // For good.
  Tally retryable;

  Tally step_nanos;
  std::int64_t started_millis = 0;  // Since 1970.
  std::int64_t finished_millis = 0;
};

// Stores the receipt and gives the attempt's data its final name. Returns false, having changed
// nothing, when another attempt came first.
bool Commit(const Layout& layout, const Receipt& receipt);

// Gives committed attempts' data their final names, where that was cut short.
void FinishRenames(const Layout& layout, const std::vector<Receipt>& receipts);

// Throws Error if a receipt's shard is not in the folder. That happens when a killed run's receipt
// arrives after the next run has swept its data away.
void RequireShards(const Layout& layout, const std::vector<Receipt>& receipts);

// In the order of their shards.
std::vector<Receipt> ReadReceipts(const Layout& layout);

// Where a dataset's latest round stands.
struct Round {
  std::int64_t number = 0;
  std::int64_t first_shard = 0;
  bool finished = false;
};
Round LatestRound(const std::vector<Receipt>& receipts);

// A new round, if the latest is finished and has retryable rejects. Else the latest.
Round NextRound(const std::vector<Receipt>& receipts);

// The rejects of the latest round that another could take.
Tally Retryable(const std::vector<Receipt>& receipts);

}  // namespace joist::dataset
