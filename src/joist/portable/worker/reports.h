#pragma once

// What a bundle tells the runner, as Beam's messages.

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "joist/portable/messages.h"
#include "joist/portable/worker/bundle_runner.h"

namespace joist::portable {

using MonitoringInfos = google::protobuf::RepeatedPtrField<pb::MonitoringInfo>;

// Some runners read metrics only in short form: an id, whose meaning they ask for once, and the
// value. Thread-safe.
class ShortIds {
 public:
  void Shorten(const MonitoringInfos& infos, google::protobuf::Map<std::string, std::string>& data);
  void Explain(const fn_pb::MonitoringInfosMetadataRequest& request,
               fn_pb::MonitoringInfosMetadataResponse& response) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> ids_;  // By URN and labels.
  std::map<std::string, pb::MonitoringInfo> meanings_;
};

// Metrics, element counts and progress.
void ReportProgress(const BundleRunner& bundle, MonitoringInfos& infos);
void ReportResidual(const StagePlan& plan, const Root& root,
                    fn_pb::DelayedBundleApplication& proto);
// Splits the bundle where it can.
void ReportSplits(BundleRunner& bundle, const fn_pb::ProcessBundleSplitRequest& request,
                  fn_pb::ProcessBundleSplitResponse& response);

// Puts "?" for each byte that is not UTF-8. A runner drops a stream on meeting one in a string.
std::string AsUtf8(std::string_view text);

}  // namespace joist::portable
