#include "joist/dataflow/runner.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/dataflow/cpu_platform.h"
#include "joist/dataflow/job_message.h"
#include "joist/dataflow/service.h"
#include "joist/portable/worker_errors.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"

namespace joist::dataflow {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Polls start often, for a job that fails at once, and slow down to spare the project's quota.
constexpr Clock::duration kFirstPause = 100ms;
constexpr Clock::duration kLongestPause = 5s;
// The message that explains a failure can come half a minute after it.
constexpr Clock::duration kWaitForReason = 60s;
// A new job may not be found at first.
constexpr int kMostRefusals = 8;

class DataflowRunner final : public Runner {
 public:
  explicit DataflowRunner(const Pipeline& pipeline)
      : options_(pipeline.options()),
        job_(JobSettings::From(options_)),
        workers_(Workers::From(options_, IsStreaming(pipeline))),
        submission_(Prepare(pipeline, job_, workers_.machine)) {
    for (const std::string& warning : workers_.warnings) Warn(warning);
  }

  std::string Describe() const override {
    return JobMessage(options_, job_, workers_, submission_);
  }

  void Run(const std::function<void()>& tick) override {
    RemoteJob remote(options_, job_);
    const auto stage = [&](const StagedFile& file) {
      storage::FileSystemFor(job_.staging_folder)
          .Publish(storage::JoinPath(job_.staging_folder, file.name), file.contents);
      tick();
      if (cancel_ || drain_) throw Cancelled();
    };
    if (submission_.program) stage(*submission_.program);
    stage(submission_.pipeline);

    remote.Create(Describe());
    Log(Formatted("job {}: https://console.cloud.google.com/dataflow/jobs/{}/{}?project={}",
                  job_.name, job_.region, remote.id(), job_.project));
    if (!workers_.min_cpu_platform.empty()) {
      Log("to confirm the CPU platform, query Cloud Logging for: " +
          CpuPlatformLogFilter(workers_.min_cpu_platform, remote.id()));
    }
    Follow(remote, tick);
    Conclude(remote.id());
  }

  void Cancel() override { cancel_ = true; }
  void Drain() override { drain_ = true; }
  Metrics metrics() const override {
    const std::scoped_lock lock(mutex_);
    return metrics_;
  }

 private:
  bool ended() const { return IsOneOf(state_, "DONE FAILED CANCELLED DRAINED UPDATED"); }

  // The state that the user has asked for, if any.
  std::string_view wish() const {
    if (cancel_ || (drain_ && !submission_.streaming)) return "CANCELLED";
    return drain_ ? "DRAINED" : "";
  }

  // The job goes on whether or not it can be seen, so an outage is waited out.
  void Follow(RemoteJob& remote, const std::function<void()>& tick) {
    Clock::duration pause = kFirstPause;
    Clock::time_point last_seen_active = Clock::now();
    int refusals = 0;
    while (true) {
      const std::string_view wished = wish();
      try {
        Poll(remote);
        refusals = 0;
        if (ended() && (state_ != "FAILED" || !errors_.empty())) return;
      } catch (const Refused& error) {
        if (++refusals >= kMostRefusals) {
          throw Error(error.message(),
                      {.cause = error.details().cause,
                       .help = "the job " + remote.id() + " may still be running"});
        }
      } catch (const Error& error) {
        Warn(Formatted("{}; trying again", error.message()));
      }
      if (!ended()) last_seen_active = Clock::now();
      if (Clock::now() - last_seen_active > kWaitForReason) return;

      for (const auto until = Clock::now() + pause; Clock::now() < until && wish() == wished;) {
        tick();
        std::this_thread::sleep_for(20ms);
      }
      pause = wish() == wished ? std::min(pause * 3 / 2, kLongestPause) : kFirstPause;
    }
  }

  void Poll(RemoteJob& remote) {
    if (const std::string state = remote.State(); state != std::exchange(state_, state)) {
      Log("job state: " + state);
    }
    if (!ended()) PassOnWish(remote);
    try {
      ReadNews(remote);
    } catch (const Refused& error) {
      // An account may be allowed to run a job, and yet not to read these.
      if (std::exchange(news_refused_, true)) return;
      Warn(Formatted("{}: {}", error.message(), error.details().cause));
    }
  }

  void ReadNews(RemoteJob& remote) {
    for (const auto& [level, text] : remote.NewMessages()) {
      if (level == JobLogLine::kError) errors_.push_back(text);
      level == JobLogLine::kInfo ? Log(text) : Warn(text);
    }
    if (IsOneOf(state_, "PENDING QUEUED")) return;
    Metrics latest = remote.ReadMetrics(submission_.steps, /*committed=*/ended());
    const std::scoped_lock lock(mutex_);
    metrics_ = std::move(latest);
  }

  void PassOnWish(const RemoteJob& remote) {
    const std::string_view wanted = wish();
    if (wanted == requested_ || (wanted == "DRAINED" && state_ != "RUNNING")) return;
    try {
      remote.RequestState(wanted);
      requested_ = wanted;
    } catch (const Refused& error) {
      // A job that is still starting may refuse. The next poll asks again.
      Warn(Formatted("{} yet: {}", error.message(), error.details().cause));
    }
  }

  void Conclude(const std::string& id) const {
    if (state_ == "DONE" || state_ == "DRAINED") return;
    if (state_ == "CANCELLED" && wish() == "CANCELLED") throw Cancelled();
    if (state_ == "CANCELLED")
      throw Error(Formatted("the job {} was cancelled from elsewhere", id));
    if (state_ == "UPDATED") throw Error(Formatted("the job {} was replaced by another", id));
    for (const std::string& text : errors_) portable::ThrowIfQuotesWorker(text);
    throw Error(Formatted("the job {} failed", id),
                {.cause = errors_.empty() ? "" : errors_.back()});
  }

  const PipelineOptions& options_;
  const JobSettings job_;
  const Workers workers_;
  const Submission submission_;

  std::string state_;
  std::string_view requested_;
  std::vector<std::string> errors_;
  bool news_refused_ = false;
  std::atomic<bool> cancel_ = false;
  std::atomic<bool> drain_ = false;
  mutable std::mutex mutex_;
  Metrics metrics_;
};

}  // namespace

std::unique_ptr<Runner> MakeRunner(const Pipeline& pipeline) {
  return std::make_unique<DataflowRunner>(pipeline);
}

}  // namespace joist::dataflow
