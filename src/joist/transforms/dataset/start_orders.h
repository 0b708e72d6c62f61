#pragma once

// What must change in a dataset's folder before a run can add to it. The launcher decides that, but
// only the job's first step carries it out. So a pipeline that is refused, or a runner that cannot
// be reached, costs no data.

#include <string>
#include <vector>

#include "joist/transforms/dataset/job_record.h"
#include "joist/transforms/dataset/receipt.h"

namespace joist::dataset {

struct StartOrders {
  JobRecord job;
  bool withdraw_summary = false;
  std::vector<Receipt> shards_to_delete;
};

// `run` is a name that only one pipeline has, so that no other acts on the orders.
void LeaveOrders(const Layout& layout, const std::string& run, const StartOrders& orders);
bool AreOrdersWaiting(const Layout& layout, const std::string& run);
// Finishes what an earlier call began, and does nothing once one has returned.
void CarryOutOrders(const Layout& layout, const std::string& run);

}  // namespace joist::dataset
