#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "joist/base/rejection.h"
#include "joist/transforms/dataset/layout.h"
#include "joist/transforms/dataset/receipt.h"

namespace joist::dataset {

// One line of _rejected.jsonl, and of the lists in the journal that it is made from.
struct RejectedRow {
  std::string file;
  std::int64_t line = 0;
  std::int64_t row = 0;  // Counted over all manifests, from 1.
  std::string cause;
  std::string detail;
  bool retryable = false;
  std::optional<std::string> id;
  std::optional<std::string> url;
};

std::string ToJsonLine(const RejectedRow& row);

// Visits the rejects of one finished shard, in the manifests' order.
void ForEachReject(const Layout& layout, const Receipt& receipt,
                   const std::function<void(const RejectedRow&)>& visit);

}  // namespace joist::dataset
