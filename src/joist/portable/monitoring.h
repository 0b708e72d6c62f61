#pragma once

// Joist's metrics as Beam's. A metric's namespace is the name of its step.

#include <string>

#include "joist/model/metrics.h"
#include "joist/portable/messages.h"

namespace joist::portable {

inline constexpr char kSumType[] = "beam:metrics:sum_int64:v1";

void ToProto(const Metrics::Entry& entry, const std::string& transform, pb::MonitoringInfo& proto);
// Adds a user's counter, distribution or gauge, and passes over any other metric.
void AddFromProto(const pb::MonitoringInfo& proto, Metrics& metrics);

}  // namespace joist::portable
