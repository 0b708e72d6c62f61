#pragma once

#include <memory>
#include <random>
#include <unordered_set>
#include <vector>

#include "joist/storage/http/event_loop.h"
#include "joist/storage/http/transfer.h"
#include "joist/storage/url.h"

namespace joist::storage::http {

// Sees requests through: starts them when there is room, holds them back when there is none, and
// follows redirects and retries. Only Wake() is thread-safe.
class Scheduler {
 public:
  Scheduler(DownloadOptions options, ByteBudget& budget);

  // Queues a request for `url`, or answers it at once when that cannot be asked for.
  void Submit(OrRejection<Url> url, Request request);
  // Drops a client's requests without answering them.
  void Cancel(Pending* client);

  // Does what can be done, after waiting for the network, a timer or Wake().
  void Step();
  void Wake() { loop_.Wake(); }

 private:
  bool MayStart() const;
  void StartQueued();
  Clock::time_point NextStep() const;
  void Serve(const epoll_event& event);
  void Hold(Transfer& transfer);
  void HoldOverrunning();
  void ResumeHeld();
  void Tick();
  void ParkSlowHosts();
  void FinishCompleted();
  void Finish(Transfer& transfer, CURLcode code);
  HostQueues::Turn Retire(Transfer& transfer);

  OrRejection<Url> Allowed(OrRejection<Url> url) const;
  void Proceed(const std::string& host, Request request, Body body);
  void Proceed(const std::string& host, Request request, Failure failure);
  void Proceed(const std::string& host, Request request, const Redirect& redirect);
  void Proceed(const std::string& host, Request request, Vetted);
  void Proceed(const std::string& host, Request request, UnknownEncoding);
  Clock::duration Backoff(int retries);

  Context context_;
  const std::size_t max_running_;
  EventLoop loop_;
  std::vector<std::unique_ptr<Transfer>> transfers_;
  std::vector<Transfer*> idle_;
  std::unordered_set<Transfer*> running_;
  std::vector<Transfer*> held_;  // These count as running too.
  Clock::time_point next_tick_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace joist::storage::http
