#pragma once

// What a bundle tells the runner, as Beam's messages.

#include <string>
#include <string_view>

#include "joist/portable/messages.h"
#include "joist/portable/worker/bundle_runner.h"

namespace joist::portable {

// Metrics, element counts and progress.
void ReportProgress(const BundleRunner& bundle,
                    google::protobuf::RepeatedPtrField<pb::MonitoringInfo>& infos);
void ReportResidual(const StagePlan& plan, const Root& root,
                    fn_pb::DelayedBundleApplication& proto);
// Splits the bundle where it can.
void ReportSplits(BundleRunner& bundle, const fn_pb::ProcessBundleSplitRequest& request,
                  fn_pb::ProcessBundleSplitResponse& response);

// Puts "?" for each byte that is not UTF-8. A runner drops a stream on meeting one in a string.
std::string AsUtf8(std::string_view text);

}  // namespace joist::portable
