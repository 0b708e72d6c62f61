#include "joist/portable/worker/worker.h"

#include <future>
#include <list>
#include <mutex>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/portable/rpc.h"
#include "joist/portable/urns.h"
#include "joist/portable/worker/reports.h"
#include "joist/portable/worker_errors.h"

namespace joist::portable {
namespace {

using fn_pb::InstructionRequest;
using fn_pb::InstructionResponse;
using namespace std::chrono_literals;

std::string Method(std::string_view name) {
  return Formatted("/org.apache.beam.model.fn_execution.v1.{}", name);
}

std::vector<std::string> InputEndpoints(const fn_pb::ProcessBundleDescriptor& descriptor) {
  std::vector<std::string> endpoints;
  for (const auto& [id, transform] : descriptor.transforms()) {
    if (transform.spec().urn() != urn::kSource) continue;
    const auto port = Parse<fn_pb::RemoteGrpcPort>(transform.spec().payload());
    endpoints.push_back(port.api_service_descriptor().url());
  }
  return endpoints;
}

struct Stage {
  StagePlan plan;
  std::deque<SideCache> sides;
  std::vector<std::unique_ptr<BundleRunner>> idle;
};

}  // namespace

class Worker::Session {
 public:
  Session(WorkerAddresses addresses, StepSource steps)
      : addresses_(std::move(addresses)),
        channel_(addresses_.control, addresses_.id),
        finder_(std::move(steps)) {}

  void Run() {
    for (const auto limit = std::chrono::steady_clock::now() + 60s;
         !channel_.WaitUntilConnected(100ms);) {
      if (stopped_) return;
      if (std::chrono::steady_clock::now() < limit) continue;
      throw Error("the worker cannot reach its runner at " + addresses_.control);
    }
    if (!Open()) return;
    std::list<std::future<void>> tasks;
    if (status_) tasks.push_back(std::async(std::launch::async, [this] { ServeStatus(); }));
    for (InstructionRequest request; control_->Read(request);) {
      // User code must not hold up the requests for progress and splits.
      if (!request.has_process_bundle() && !request.has_finalize_bundle()) {
        Answer(request);
        continue;
      }
      tasks.remove_if(
          [](const auto& task) { return task.wait_for(0s) == std::future_status::ready; });
      tasks.push_back(std::async(std::launch::async, [this, request] { Answer(request); }));
    }
    if (WorkerResources* idle = ResourcesIfIdle()) idle->data.Close();
    Stop();
    tasks.clear();
    Teardown();
  }

  void Stop() {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    if (control_) control_->HangUp();
    if (status_) status_->HangUp();
    if (!resources_) return;
    resources_->cancelled = true;
    resources_->data.Stop();
    resources_->state.Stop();
  }

 private:
  bool Open() {
    const std::scoped_lock lock(mutex_);
    if (stopped_) return false;
    control_ = channel_.Open(Method("BeamFnControl/Control"));
    if (!addresses_.status.empty()) {
      status_ =
          Channel(addresses_.status, addresses_.id).Open(Method("BeamFnWorkerStatus/WorkerStatus"));
    }
    return true;
  }

  WorkerResources* ResourcesIfIdle() {
    const std::scoped_lock lock(mutex_);
    return running_.empty() ? resources_.get() : nullptr;
  }

  void Answer(const InstructionRequest& request) {
    InstructionResponse response;
    try {
      Handle(request, response);
    } catch (const std::exception& error) {
      response.Clear();
      response.set_error(AsUtf8(QuoteForRunner(error)));
    }
    response.set_instruction_id(request.instruction_id());
    control_->Write(response);
  }

  void Handle(const InstructionRequest& request, InstructionResponse& response) {
    switch (request.request_case()) {
      case InstructionRequest::kProcessBundle:
        return Process(request.instruction_id(), request.process_bundle(),
                       *response.mutable_process_bundle());
      case InstructionRequest::kProcessBundleProgress: {
        auto& progress = *response.mutable_process_bundle_progress();
        return IfRunning(request.process_bundle_progress().instruction_id(),
                         [&](BundleRunner& bundle) { Report(bundle, progress); });
      }
      case InstructionRequest::kProcessBundleSplit: {
        auto& splits = *response.mutable_process_bundle_split();
        return IfRunning(request.process_bundle_split().instruction_id(),
                         [&](BundleRunner& bundle) {
                           ReportSplits(bundle, request.process_bundle_split(), splits);
                         });
      }
      case InstructionRequest::kFinalizeBundle:
        response.mutable_finalize_bundle();
        return Finalize(request.finalize_bundle().instruction_id());
      case InstructionRequest::kRegister: {
        const std::scoped_lock lock(mutex_);
        for (const auto& descriptor : request.register_().process_bundle_descriptor()) {
          registered_[descriptor.id()] = descriptor;
        }
        response.mutable_register_();
        return;
      }
      case InstructionRequest::kMonitoringInfos:
        return short_ids_.Explain(request.monitoring_infos(), *response.mutable_monitoring_infos());
      case InstructionRequest::kHarnessMonitoringInfos:
        response.mutable_harness_monitoring_infos();
        return;
      default:
        throw Error("Joist's worker does not know this instruction");
    }
  }

  void Process(const std::string& instruction, const fn_pb::ProcessBundleRequest& request,
               fn_pb::ProcessBundleResponse& response) {
    Stage* stage = nullptr;
    std::unique_ptr<BundleRunner> bundle;
    try {
      stage = &StageOf(request.process_bundle_descriptor_id(), instruction);
      bundle = Start(*stage, instruction);
      BundleRunner::Outcome outcome = bundle->Run();
      Report(*bundle, response);
      for (const Root& root : outcome.residuals) {
        ReportResidual(stage->plan, root, *response.add_residual_roots());
      }
      response.set_requires_finalization(!outcome.after_commit.empty());
      End(instruction);
      const std::scoped_lock lock(mutex_);
      if (response.requires_finalization()) uncommitted_[instruction] = outcome.after_commit;
      stage->idle.push_back(std::move(bundle));
    } catch (...) {
      End(instruction);
      throw;
    }
  }

  Stage& StageOf(const std::string& id, const std::string& instruction) {
    const std::scoped_lock planning(planning_);
    if (const auto known = stages_.find(id); known != stages_.end()) return *known->second;
    const fn_pb::ProcessBundleDescriptor descriptor = DescriptorOf(id);
    auto stage = std::make_unique<Stage>();
    try {
      MakeStagePlan(descriptor, finder_, stage->plan);
    } catch (...) {
      // A runner may be held up in sending the input, and hear of no failure until that is taken.
      DataPlane& data = Resources(stage->plan.options).data;
      data.Forget(instruction);
      for (const std::string& endpoint : InputEndpoints(descriptor)) data.Connect(endpoint);
      throw;
    }
    stage->sides.resize(stage->plan.sides.size());
    return *(stages_[id] = std::move(stage));
  }

  fn_pb::ProcessBundleDescriptor DescriptorOf(const std::string& id) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = registered_.find(id); known != registered_.end()) return known->second;
    }
    fn_pb::GetProcessBundleDescriptorRequest request;
    request.set_process_bundle_descriptor_id(id);
    fn_pb::ProcessBundleDescriptor descriptor;
    channel_.Call(Method("BeamFnControl/GetProcessBundleDescriptor"), request, descriptor);
    return descriptor;
  }

  // The options come with the steps, so the first stage settles the worker's memory.
  WorkerResources& Resources(const PipelineOptions& options) {
    const std::scoped_lock lock(mutex_);
    if (stopped_) throw Cancelled();
    if (!resources_) resources_ = std::make_unique<WorkerResources>(addresses_.id, options);
    return *resources_;
  }

  std::unique_ptr<BundleRunner> Start(Stage& stage, const std::string& instruction) {
    WorkerResources& resources = Resources(stage.plan.options);
    for (const StagePlan::Port& port : stage.plan.sources) resources.data.Connect(port.endpoint);
    std::unique_lock lock(mutex_);
    std::unique_ptr<BundleRunner> bundle;
    if (stage.idle.empty()) {
      lock.unlock();
      bundle = std::make_unique<BundleRunner>(stage.plan, stage.sides, resources);
      lock.lock();
    } else {
      bundle = std::move(stage.idle.back());
      stage.idle.pop_back();
    }
    bundle->Reset(instruction);
    running_[instruction] = bundle.get();
    return bundle;
  }

  void End(const std::string& instruction) {
    const std::scoped_lock lock(mutex_);
    running_.erase(instruction);
    if (resources_) resources_->data.Forget(instruction);
  }

  // A bundle that has not begun, or has ended, gives an empty answer.
  void IfRunning(const std::string& instruction, const std::function<void(BundleRunner&)>& use) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = running_.find(instruction); found != running_.end()) use(*found->second);
  }

  void Report(const BundleRunner& bundle, auto& response) {
    ReportProgress(bundle, *response.mutable_monitoring_infos());
    short_ids_.Shorten(response.monitoring_infos(), *response.mutable_monitoring_data());
  }

  void Finalize(const std::string& instruction) {
    std::unique_lock lock(mutex_);
    const auto actions = uncommitted_.extract(instruction);
    lock.unlock();
    if (actions) exec::Finalize(actions.mapped());
  }

  void ServeStatus() {
    for (fn_pb::WorkerStatusRequest request; status_->Read(request);) {
      fn_pb::WorkerStatusResponse response;
      response.set_id(request.id());
      std::string& text = *response.mutable_status_info();
      std::unique_lock lock(mutex_);
      text = Formatted("Joist worker {}, running bundles: {}\n", addresses_.id, running_.size());
      for (const auto& [instruction, bundle] : running_) {
        for (const auto& [collection, count] : bundle->progress().elements) {
          text += Formatted("{}: {}: {} elements\n", instruction, collection, count);
        }
      }
      lock.unlock();
      status_->Write(response);
    }
  }

  void Teardown() {
    if (resources_) resources_->cancelled = false;
    for (const auto& [id, stage] : stages_) {
      for (const auto& bundle : std::exchange(stage->idle, {})) {
        try {
          bundle->Teardown();
        } catch (const Error& error) {
          Warn(error.what());
        }
      }
    }
  }

  const WorkerAddresses addresses_;
  const Channel channel_;
  StepFinder finder_;
  ShortIds short_ids_;

  std::mutex mutex_;
  std::atomic<bool> stopped_ = false;
  std::unique_ptr<ClientStream> control_;
  std::unique_ptr<ClientStream> status_;
  std::unique_ptr<WorkerResources> resources_;
  std::map<std::string, fn_pb::ProcessBundleDescriptor> registered_;
  std::map<std::string, BundleRunner*> running_;
  std::map<std::string, std::vector<std::function<void()>>> uncommitted_;

  std::mutex planning_;  // Guards `stages_`. Taken before `mutex_`.
  std::map<std::string, std::unique_ptr<Stage>> stages_;
};

Worker::Worker(WorkerAddresses addresses, StepSource steps)
    : session_(std::make_unique<Session>(std::move(addresses), std::move(steps))) {}

Worker::~Worker() = default;

void Worker::Run() { session_->Run(); }

void Worker::Stop() { session_->Stop(); }

}  // namespace joist::portable
