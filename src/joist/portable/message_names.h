#pragma once

// The names of Beam's messages, for headers that only mention them.

namespace google::protobuf {
class MessageLite;
class Struct;
}  // namespace google::protobuf

// NOLINTBEGIN(bugprone-forward-declaration-namespace): Joist has some of the same names.
namespace org::apache::beam::model {
namespace pipeline::v1 {
class Components;
class Environment;
class FunctionSpec;
class MonitoringInfo;
class PTransform;
class Pipeline;
class Schema;
class WindowingStrategy;
}  // namespace pipeline::v1
namespace fn_execution::v1 {
class ProcessBundleDescriptor;
}  // namespace fn_execution::v1
namespace job_management::v1 {}
namespace expansion::v1 {
class ExpansionRequest;
class ExpansionResponse;
}  // namespace expansion::v1
}  // namespace org::apache::beam::model
// NOLINTEND(bugprone-forward-declaration-namespace)

namespace joist::portable {

namespace pb = org::apache::beam::model::pipeline::v1;
namespace fn_pb = org::apache::beam::model::fn_execution::v1;
namespace job_pb = org::apache::beam::model::job_management::v1;
namespace expansion_pb = org::apache::beam::model::expansion::v1;

}  // namespace joist::portable
