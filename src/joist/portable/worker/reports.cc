#include "joist/portable/worker/reports.h"

#include <utf8_validity.h>

#include <algorithm>

#include "joist/portable/monitoring.h"
#include "joist/portable/times.h"

namespace joist::portable {
namespace {

void ReportRoot(const StagePlan& plan, const Root& root, fn_pb::BundleApplication& proto) {
  proto.set_transform_id(plan.ids[root.step->step].transform);
  proto.set_input_id(root.step->input_tag);
  proto.set_element(root.element);
  proto.set_is_bounded(plan.steps[root.step->step].unbounded ? pb::IsBounded::UNBOUNDED
                                                             : pb::IsBounded::BOUNDED);
  if (root.watermark == Timestamp::Min()) return;  // Which is what none stands for.
  for (const std::string& tag : root.step->output_tags) {
    SetMillis(root.watermark.millis, (*proto.mutable_output_watermarks())[tag]);
  }
}

const std::string& TransformOf(const StagePlan& plan, const std::string& step) {
  // A helper has the name of the step that it serves, and comes before it.
  std::size_t index = plan.steps.size() - 1;
  while (index > 0 && plan.steps[index].name != step) --index;
  return plan.ids[index].transform;
}

}  // namespace

void ShortIds::Shorten(const MonitoringInfos& infos,
                       google::protobuf::Map<std::string, std::string>& data) {
  const std::scoped_lock lock(mutex_);
  for (const pb::MonitoringInfo& info : infos) {
    const std::map<std::string, std::string> labels(info.labels().begin(), info.labels().end());
    const auto [known, is_new] =
        ids_.try_emplace(info.urn() + Encode(labels), std::to_string(ids_.size()));
    if (is_new) (meanings_[known->second] = info).clear_payload();
    data[known->second] = info.payload();
  }
}

void ShortIds::Explain(const fn_pb::MonitoringInfosMetadataRequest& request,
                       fn_pb::MonitoringInfosMetadataResponse& response) const {
  const std::scoped_lock lock(mutex_);
  for (const std::string& id : request.monitoring_info_id()) {
    if (meanings_.contains(id)) (*response.mutable_monitoring_info())[id] = meanings_.at(id);
  }
}

void ReportProgress(const BundleRunner& bundle, MonitoringInfos& infos) {
  const StagePlan& plan = bundle.plan();
  const BundleRunner::Progress progress = bundle.progress();
  const auto add = [&](const char* urn, const char* type, const char* label, const std::string& id,
                       const std::string& payload) {
    pb::MonitoringInfo& info = *infos.Add();
    info.set_urn(urn);
    info.set_type(type);
    (*info.mutable_labels())[label] = id;
    info.set_payload(payload);
  };
  for (Metrics::Entry entry : progress.metrics.entries()) {
    entry.name = AsUtf8(entry.name);
    ToProto(entry, TransformOf(plan, entry.step), *infos.Add());
  }
  for (const auto& [collection, count] : progress.elements) {
    add("beam:metric:element_count:v1", kSumType, "PCOLLECTION", collection, Encode(count));
  }
  for (std::size_t i = 0; i < plan.sources.size(); ++i) {
    add("beam:metric:data_channel:read_index:v1", kSumType, "PTRANSFORM", plan.sources[i].transform,
        Encode(progress.sources[i].read_index));
  }
  for (const StagePlan::Splittable& splittable : plan.splittables) {
    if (!splittable.source || !progress.sources[*splittable.source].work) continue;
    const auto [done, left] = *progress.sources[*splittable.source].work;
    const std::string& transform = plan.ids[splittable.step].transform;
    add("beam:metric:ptransform_progress:completed:v1", "beam:metrics:progress:v1", "PTRANSFORM",
        transform, Encode(std::vector{done}));
    add("beam:metric:ptransform_progress:remaining:v1", "beam:metrics:progress:v1", "PTRANSFORM",
        transform, Encode(std::vector{left}));
  }
}

void ReportResidual(const StagePlan& plan, const Root& root,
                    fn_pb::DelayedBundleApplication& proto) {
  ReportRoot(plan, root, *proto.mutable_application());
  SetMillis(root.delay.millis, *proto.mutable_requested_time_delay());
}

void ReportSplits(BundleRunner& bundle, const fn_pb::ProcessBundleSplitRequest& request,
                  fn_pb::ProcessBundleSplitResponse& response) {
  const StagePlan& plan = bundle.plan();
  for (std::size_t i = 0; i < plan.sources.size(); ++i) {
    const auto desired = request.desired_splits().find(plan.sources[i].transform);
    if (desired == request.desired_splits().end()) continue;
    const auto& points = desired->second.allowed_split_points();
    const auto split = bundle.TrySplit(
        i, {desired->second.fraction_of_remainder(), desired->second.estimated_input_elements(),
            std::span(points.data(), points.size())});
    if (!split) continue;
    auto& channel = *response.add_channel_splits();
    channel.set_transform_id(plan.sources[i].transform);
    channel.set_last_primary_element(split->last_primary);
    channel.set_first_residual_element(split->first_residual);
    if (split->primary) ReportRoot(plan, *split->primary, *response.add_primary_roots());
    if (split->residual) ReportResidual(plan, *split->residual, *response.add_residual_roots());
  }
}

std::string AsUtf8(std::string_view text) {
  std::string valid(text);
  for (std::size_t at = 0; at < text.size();) {
    at += utf8_range::SpanStructurallyValid(text.substr(at));
    if (at < text.size()) valid[at++] = '?';
  }
  return valid;
}

}  // namespace joist::portable
