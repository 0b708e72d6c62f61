#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"

namespace joist::dataset {

struct PlanSettings {
  std::vector<std::string> manifests;
  std::string output;
  std::int64_t shard_rows = 10'000;
  bool retry = false;

  static constexpr std::array kHelp = {
      "Files, folders or globs", "The dataset's folder, whose finished shards are left out",
      "The most rows in a shard",
      "Once all rows have been tried, plan those that were rejected for a cause that may pass"};
};
JOIST_SCHEMA(PlanSettings, manifests, output, shard_rows, retry);

// Adds PlanShards, which reads manifests in order, numbers and filters their rows, and spreads the
// unfinished shards over the runner. It takes PlanSettings and ManifestSettings, and gives the rows
// of planned_row.h.
void RegisterPlanShards(Registry& registry);

// The name under which a use of PlanShards looks for its orders: see start_orders.h.
std::string RunName(const Graph& graph, const BuiltIn& plan_shards);

}  // namespace joist::dataset
