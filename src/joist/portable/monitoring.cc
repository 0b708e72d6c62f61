#include "joist/portable/monitoring.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "joist/model/coder.h"

namespace joist::portable {
namespace {

// By Metrics::Kind.
constexpr std::array<std::string_view, 3> kUrns = {"beam:metric:user:sum_int64:v1",
                                                   "beam:metric:user:distribution_int64:v1",
                                                   "beam:metric:user:latest_int64:v1"};
constexpr std::array<std::string_view, 3> kTypes = {kSumType, "beam:metrics:distribution_int64:v1",
                                                    "beam:metrics:latest_int64:v1"};

}  // namespace

void ToProto(const Metrics::Entry& entry, const std::string& transform, pb::MonitoringInfo& proto) {
  const MetricValue& value = entry.value;
  proto.set_urn(kUrns[entry.kind]);
  proto.set_type(kTypes[entry.kind]);
  auto& labels = *proto.mutable_labels();
  labels["PTRANSFORM"] = transform;
  labels["NAMESPACE"] = entry.step;
  labels["NAME"] = entry.name;
  if (entry.kind == Metrics::kCounter) {
    proto.set_payload(Encode(value.sum));
  } else if (entry.kind == Metrics::kDistribution) {
    proto.set_payload(Encode(std::tuple(value.count, value.sum, value.min, value.max)));
  } else {
    proto.set_payload(Encode(std::tuple(Timestamp::Now().millis, value.latest)));
  }
}

void AddFromProto(const pb::MonitoringInfo& proto, Metrics& metrics) {
  const auto* const urn = std::ranges::find(kUrns, proto.urn());
  if (urn == kUrns.end()) return;
  const auto kind = static_cast<Metrics::Kind>(urn - kUrns.begin());
  ByteReader in(proto.payload());
  const auto next = [&] { return static_cast<std::int64_t>(in.Varint()); };
  MetricValue value{.count = 1};
  if (kind == Metrics::kCounter) {
    value.sum = next();
  } else if (kind == Metrics::kDistribution) {
    value = {next(), next(), next(), next()};
  } else {
    value.latest_order = in.Varint();
    value.latest = next();
  }
  metrics.Merge(kind, At(proto.labels(), "NAMESPACE"), At(proto.labels(), "NAME"), value);
}

}  // namespace joist::portable
