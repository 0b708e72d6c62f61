#include "joist/portable/job_client.h"

#include <org/apache/beam/model/job_management/v1/beam_job_api.pb.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/portable/artifacts.h"
#include "joist/portable/flink_jobs.h"
#include "joist/portable/monitoring.h"
#include "joist/portable/translate.h"
#include "joist/portable/worker_pool.h"
#include "joist/storage/unique_name.h"

namespace joist::portable {
namespace {

using Clock = std::chrono::steady_clock;
using State = job_pb::JobState;
using namespace std::chrono_literals;

constexpr auto kTick = 20ms;
constexpr auto kPollInterval = 1s;
constexpr auto kLongestConnect = 5s;
constexpr auto kLongestSilence = 30s;

std::string Method(std::string_view name) {
  return Formatted("/org.apache.beam.model.job_management.v1.JobService/{}", name);
}

bool IsTerminal(State::Enum state) {
  return state == State::DONE || state == State::FAILED || state == State::CANCELLED ||
         state == State::DRAINED || state == State::UPDATED;
}

job_pb::PrepareJobRequest MakeRequest(const Pipeline& pipeline, const WorkerEnvironment& workers) {
  job_pb::PrepareJobRequest request;
  Translate(pipeline, workers, *request.mutable_pipeline());
  PipelineOptions options = pipeline.options();
  request.set_job_name(options.Get(
      "job_name",
      std::filesystem::path(ThisProgram()).filename().string() + "-" + storage::UniqueName()));
  options.Set("job_name", request.job_name());
  if (std::ranges::any_of(pipeline.graph().steps, &Step::unbounded)) {
    options.Set("streaming", "true");
  }
  if (std::ranges::contains(pipeline.graph().steps, Step::kTestStream, &Step::kind)) {
    // Else Flink lets the script's events overtake each other.
    for (const char* name : {"parallelism", "max_bundle_size"}) options.Set(name, "1");
  }
  auto& fields = *request.mutable_pipeline_options()->mutable_fields();
  for (const auto& [name, value] : options.beam) {
    auto& field = fields[Formatted("beam:option:{}:v1", name)];
    value == "true" || value == "false" ? field.set_bool_value(value == "true")
                                        : field.set_string_value(value);
  }
  options.experiments.emplace_back("beam_fn_api");
  for (const std::string& experiment : options.experiments) {
    fields["beam:option:experiments:v1"].mutable_list_value()->add_values()->set_string_value(
        experiment);
  }
  return request;
}

// A job that has been started: prints its messages, and keeps its state and its errors.
class RemoteJob {
 public:
  RemoteJob(Channel channel, std::string id) : channel_(std::move(channel)), id_(std::move(id)) {
    stream_ = channel_.Open(Method("GetMessageStream"), About<job_pb::JobMessagesRequest>());
    listener_ = std::jthread([this] { Listen(); });
  }
  ~RemoteJob() { stream_->Cancel(); }

  // Waits a moment for the end.
  bool HasEnded() {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kTick, [this] { return IsTerminal(state_); });
  }

  // The stream of messages may break, or hold no states.
  void Poll() {
    job_pb::JobStateEvent event;
    channel_.Call(Method("GetState"), About<job_pb::GetJobStateRequest>(), event, kLongestSilence);
    SetState(event.state());
  }

  void Cancel() {
    job_pb::CancelJobResponse response;
    channel_.Call(Method("Cancel"), About<job_pb::CancelJobRequest>(), response, kLongestSilence);
    SetState(response.state());
  }

  void Drain() {
    try {
      job_pb::DrainJobResponse response;
      channel_.Call(Method("Drain"), About<job_pb::DrainJobRequest>(), response, kLongestSilence);
    } catch (const RpcError& error) {
      if (error.kind() != RpcError::kUnimplemented) throw;
      Warn("this runner cannot drain a job, so it goes on; interrupt again to cancel it");
    }
  }

  Metrics ReadMetrics() const {
    job_pb::GetJobMetricsResponse response;
    try {
      channel_.Call(Method("GetJobMetrics"), About<job_pb::GetJobMetricsRequest>(), response,
                    kLongestSilence);
    } catch (const RpcError&) {
      // Ignored: some runners have none to give until the end, or none for a job that failed.
    }
    const job_pb::MetricResults& all = response.metrics();
    Metrics metrics;
    for (const auto& info : all.committed().empty() ? all.attempted() : all.committed()) {
      AddFromProto(info, metrics);
    }
    return metrics;
  }

  State::Enum state() const {
    const std::scoped_lock lock(mutex_);
    return state_;
  }

  // For a job that has ended otherwise than it should.
  [[noreturn]] void ThrowFailure(const std::string& log) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, 5s, [this] { return heard_all_; });
    if (state_ != State::FAILED) {
      throw Error(
          Formatted("the job {} was stopped on its runner: {}", id_, State::Enum_Name(state_)));
    }
    for (const std::string& error : errors_) ThrowIfQuotesWorker(error);
    // The first is often a whole stack trace, and the last its root cause.
    throw Error(Formatted("the job {} failed on its runner", id_),
                {.cause = errors_.empty() ? "it gave no reason" : errors_.back(),
                 .help = log.empty() ? "see the job service's log" : "see " + log});
  }

 private:
  template <typename Request>
  Request About() const {
    Request request;
    request.set_job_id(id_);
    return request;
  }

  void Listen() {
    for (job_pb::JobMessagesResponse response; stream_->Read(response);) {
      const job_pb::JobMessage& message = response.message_response();
      if (response.has_state_response()) {
        SetState(response.state_response().state());
      } else if (message.importance() == job_pb::JobMessage::JOB_MESSAGE_WARNING) {
        Warn(message.message_text());
      } else if (message.importance() == job_pb::JobMessage::JOB_MESSAGE_BASIC) {
        Log(message.message_text());
      } else if (message.importance() == job_pb::JobMessage::JOB_MESSAGE_ERROR ||
                 message.message_text().contains("Joist")) {
        const std::scoped_lock lock(mutex_);
        errors_.push_back(message.message_text());
      }
    }
    const std::scoped_lock lock(mutex_);
    heard_all_ = true;
    changed_.notify_all();
  }

  // A stream starts by repeating old states, so each is told only once.
  void SetState(State::Enum state) {
    const std::scoped_lock lock(mutex_);
    if (IsTerminal(state_) || state == State::STOPPED || !told_.insert(state).second) return;
    state_ = state;
    Log(Formatted("job {}: {}", id_, CanonicalFlag(State::Enum_Name(state))));
    changed_.notify_all();
  }

  const Channel channel_;
  const std::string id_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  State::Enum state_ = State::STOPPED;
  std::set<State::Enum> told_ = {State::UNSPECIFIED};
  std::vector<std::string> errors_;
  bool heard_all_ = false;
  std::unique_ptr<ClientStream> stream_;
  std::jthread listener_;
};

class JobClient final : public Runner {
 public:
  JobClient(const Pipeline& pipeline, StartJobService start)
      : pipeline_(pipeline),
        workers_(WorkerEnvironment::From(pipeline.options())),
        start_(std::move(start)) {}

  void Run(const std::function<void()>& tick) override {
    const auto check = [&] {
      tick();
      if (cancelled_) throw Cancelled();
    };
    std::optional<WorkerPool> pool;
    WorkerEnvironment workers = workers_;
    if (workers.kind == WorkerEnvironment::kLoopback) {
      pool.emplace(StepSource{.launched = &pipeline_}, "127.0.0.1", 0);
      workers.config = Formatted("127.0.0.1:{}", pool->port());
    }
    const job_pb::PrepareJobRequest request = MakeRequest(pipeline_, workers);
    const JobService service = start_(check);
    const Channel channel(service.endpoint);
    for (const auto limit = Clock::now() + kLongestConnect; !channel.WaitUntilConnected(kTick);) {
      check();
      if (Clock::now() < limit) continue;
      throw Error("no job service answers at " + service.endpoint,
                  {.help = "start one there, or correct --job_endpoint"});
    }
    const FlinkJobs on_flink(pipeline_.options(), request.job_name());
    RemoteJob job(channel, Submit(channel, request, check));
    Follow(job, tick);
    Publish(job.ReadMetrics());
    if (job.state() == State::DONE || job.state() == State::DRAINED) return;
    if (job.state() == State::CANCELLED) on_flink.CancelOwn();
    if (cancelled_) throw Cancelled();
    job.ThrowFailure(service.log);
  }

  std::string Describe() const override {
    pb::Pipeline proto;
    Translate(pipeline_, workers_, proto);
    std::string text;
    for (const auto& [id, environment] : proto.components().environments()) {
      text += Formatted("workers: {} {}\n", environment.urn(), workers_.config);
    }
    for (const std::string& id : proto.root_transform_ids()) {
      const pb::PTransform& transform = At(proto.components().transforms(), id);
      text += Formatted("  {} [{}]\n", transform.unique_name(), transform.spec().urn());
    }
    return text;
  }

  void Cancel() override { cancelled_ = true; }
  void Drain() override { draining_ = true; }

  Metrics metrics() const override {
    watched_ = true;
    const std::scoped_lock lock(mutex_);
    return metrics_;
  }

 private:
  std::string Submit(const Channel& channel, const job_pb::PrepareJobRequest& request,
                     const std::function<void()>& check) const {
    job_pb::PrepareJobResponse prepared;
    channel.Call(Method("Prepare"), request, prepared);
    const std::string staging =
        pipeline_.options().Get("artifact_endpoint", prepared.artifact_staging_endpoint().url());
    if (!staging.empty()) {
      StageArtifacts(Channel(staging), prepared.staging_session_token(), request.pipeline());
    }
    check();
    job_pb::RunJobRequest run;
    run.set_preparation_id(prepared.preparation_id());
    job_pb::RunJobResponse started;
    channel.Call(Method("Run"), run, started);
    return started.job_id();
  }

  void Follow(RemoteJob& job, const std::function<void()>& tick) {
    Clock::time_point heard = Clock::now();
    Clock::time_point polled = heard;
    bool cancel_sent = false;
    while (!job.HasEnded()) {
      tick();
      try {
        if (cancelled_ && !std::exchange(cancel_sent, true)) job.Cancel();
        if (draining_.exchange(false)) job.Drain();
        if (Clock::now() < polled + kPollInterval) continue;
        polled = Clock::now();
        job.Poll();
        heard = Clock::now();
        if (watched_.exchange(false)) Publish(job.ReadMetrics());
      } catch (const RpcError& error) {
        if (!cancelled_ && Clock::now() < heard + kLongestSilence) continue;
        throw Error("the job service was lost",
                    {.cause = error.details().cause,
                     .help = "the job may still be running: look on the runner"});
      }
    }
  }

  void Publish(Metrics metrics) {
    const std::scoped_lock lock(mutex_);
    metrics_ = std::move(metrics);
  }

  const Pipeline& pipeline_;
  const WorkerEnvironment workers_;
  const StartJobService start_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> draining_ = false;
  mutable std::atomic<bool> watched_ = false;
  mutable std::mutex mutex_;
  Metrics metrics_;
};

}  // namespace

std::unique_ptr<Runner> MakeJobClient(const Pipeline& pipeline, StartJobService start) {
  return std::make_unique<JobClient>(pipeline, std::move(start));
}

}  // namespace joist::portable
