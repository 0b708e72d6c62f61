#include "joist/portable/worker_pool.h"

#include <future>
#include <list>
#include <mutex>
#include <optional>

#include "joist/base/child_process.h"
#include "joist/base/log.h"
#include "joist/portable/artifacts.h"
#include "joist/portable/messages.h"
#include "joist/portable/worker/boot.h"

namespace joist::portable {
namespace {

using namespace std::chrono_literals;

class ThreadWorker {
 public:
  ThreadWorker(const WorkerAddresses& addresses, const StepSource& steps)
      : worker_(addresses, steps), done_(std::async(std::launch::async, [this] { Run(); })) {}
  ~ThreadWorker() { worker_.Stop(); }

  bool HasEnded() const { return done_.wait_for(0s) == std::future_status::ready; }

 private:
  void Run() {
    try {
      worker_.Run();
    } catch (const std::exception& error) {
      Warn(error.what());
    }
  }

  Worker worker_;
  std::future<void> done_;
};

}  // namespace

struct WorkerPool::State {
  void Listen(const std::string& host, int wanted_port) {
    const std::string service = "/org.apache.beam.model.fn_execution.v1.BeamFnExternalWorkerPool/";
    server.AddUnary<fn_pb::StartWorkerRequest, fn_pb::StartWorkerResponse>(
        service + "StartWorker", [this](const auto& request, auto&) {
          Start({request.worker_id(), request.provision_endpoint().url(),
                 request.control_endpoint().url(), request.logging_endpoint().url(),
                 request.artifact_endpoint().url()});
        });
    // Two jobs may give their workers the same id. Each worker ends when its runner hangs up.
    server.AddUnary<fn_pb::StopWorkerRequest, fn_pb::StopWorkerResponse>(
        service + "StopWorker", [this](const auto&, auto&) { Sweep(); });
    port = server.Start(host, wanted_port);
  }

  void Start(const WorkerAddresses& addresses) {
    Sweep();
    const std::scoped_lock lock(mutex);
    if (steps) {
      threads.emplace_back(addresses, *steps);
    } else {
      processes.emplace_back(Invocation{.arguments = BootCommand(program, addresses)});
    }
  }

  void Sweep() {
    const std::scoped_lock lock(mutex);
    threads.remove_if([](const ThreadWorker& worker) { return worker.HasEnded(); });
    processes.remove_if([](ChildProcess& worker) { return worker.Wait(0ms).has_value(); });
  }

  std::optional<StepSource> steps;
  std::string program = ThisProgram();
  int port = 0;
  std::mutex mutex;
  std::list<ThreadWorker> threads;
  std::list<ChildProcess> processes;
  Server server;  // Last, so that it stops first.
};

WorkerPool::WorkerPool(StepSource steps, const std::string& host, int port)
    : state_(std::make_unique<State>()) {
  state_->steps = std::move(steps);
  state_->Listen(host, port);
}

WorkerPool::WorkerPool(const std::string& host, int port) : state_(std::make_unique<State>()) {
  state_->Listen(host, port);
}

WorkerPool::~WorkerPool() = default;

int WorkerPool::port() const { return state_->port; }

}  // namespace joist::portable
