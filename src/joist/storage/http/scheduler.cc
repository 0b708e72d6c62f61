#include "joist/storage/http/scheduler.h"

#include <sys/resource.h>

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "joist/base/format.h"

namespace joist::storage::http {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr int kMaxRedirects = 10;
constexpr auto kMaxPause = 60s;
constexpr auto kFirstBackoff = 500ms;
constexpr int kMaxDoublings = 6;
constexpr auto kTick = 100ms;
// A full budget means that decoders have work in hand. Looking for room now and then starts
// requests in batches, where waking for every freed body would interrupt a decoder each time.
constexpr auto kLookForRoom = 8ms;

// Raises the soft limit on open files, often a mere 1,024, and returns the transfers that fit.
std::size_t MaxRunning() {
  constexpr rlim_t kWanted = 2048;
  constexpr rlim_t kFilesEach = 3;  // One for IPv4, one for IPv6, and an idle connection.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::clamp(4 * kWanted, files.rlim_cur, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t ours = files.rlim_cur - files.rlim_cur / 4;
  return std::clamp<rlim_t>(ours / kFilesEach, 1, kWanted);
}

std::string QueueOf(const Url& url) {
  if (url.port.empty()) return url.host;
  return (url.host.contains(':') ? '[' + url.host + ']' : url.host) + ':' + url.port;
}

// The count falls last: at zero, the client and all that its callbacks refer to may be gone.
void Answer(Request request, OrRejection<Body> result) {
  std::exchange(request.done, nullptr)(std::move(result));
  --*request.client;
}

}  // namespace

Scheduler::Scheduler(DownloadOptions options, ByteBudget& budget)
    : context_{.options = std::move(options), .flow = FlowControl(budget)},
      max_running_(MaxRunning()),
      loop_(static_cast<int>(max_running_)) {}

void Scheduler::Submit(OrRejection<Url> url, Request request) {
  url = Allowed(std::move(url));
  if (!url) return Answer(std::move(request), std::unexpected(url.error()));
  request.url = std::move(url->text);
  context_.hosts.AddLast(QueueOf(*url), std::move(request));
}

void Scheduler::Cancel(Pending* client) {
  std::size_t dropped = context_.hosts.Drop(client);
  for (Transfer* transfer : std::vector(std::from_range, running_)) {
    if (transfer->client() != client) continue;
    context_.hosts.Release(Retire(*transfer).host);
    ++dropped;
  }
  *client -= dropped;
}

void Scheduler::Step() {
  StartQueued();
  loop_.ServeDue();
  FinishCompleted();
  for (const epoll_event& event : loop_.Wait(NextStep())) Serve(event);
  ResumeHeld();
  HoldOverrunning();
  Tick();
}

bool Scheduler::MayStart() const {
  return running_.size() < max_running_ && held_.empty() && context_.flow.MayStart();
}

void Scheduler::StartQueued() {
  const Clock::time_point now = Clock::now();
  while (MayStart()) {
    std::optional<HostQueues::Turn> turn = context_.hosts.Take(now);
    if (!turn) return;
    if (idle_.empty()) {
      idle_.push_back(transfers_.emplace_back(std::make_unique<Transfer>(context_)).get());
    }
    Transfer* transfer = idle_.back();
    idle_.pop_back();
    running_.insert(transfer);
    transfer->Begin(std::move(*turn));
    loop_.Add(transfer->handle());
  }
}

Clock::time_point Scheduler::NextStep() const {
  const Clock::time_point soon = Clock::now() + kLookForRoom;
  if (!held_.empty()) return soon;
  const Clock::time_point turn = context_.hosts.NextTurn();
  const Clock::time_point start = MayStart() ? turn : std::max(turn, soon);
  return running_.empty() ? start : std::min(start, next_tick_);
}

void Scheduler::Serve(const epoll_event& event) {
  Transfer* transfer = Transfer::Of(loop_.HandleOf(event));
  if (transfer != nullptr && transfer->awaits_response() && !transfer->share().MayRead()) {
    Hold(*transfer);
  } else {
    loop_.Serve(event);
    FinishCompleted();
  }
}

void Scheduler::Hold(Transfer& transfer) {
  if (transfer.is_held()) return;
  transfer.Hold();
  held_.push_back(&transfer);
}

// While a sender keeps up, libcurl goes on reading without a socket event for Serve() to refuse.
void Scheduler::HoldOverrunning() {
  if (!context_.flow.IsFull()) return;
  for (Transfer* transfer : running_) {
    if (transfer->TakeProgress() && !transfer->share().MayRead()) Hold(*transfer);
  }
}

// The largest body goes first. Each reads before the next is judged, as it may take all the room.
void Scheduler::ResumeHeld() {
  std::ranges::stable_sort(held_, std::greater(), [](Transfer* t) { return t->share().bytes(); });
  for (Transfer* transfer : std::vector(held_)) {
    if (!transfer->is_held()) continue;
    if (!transfer->share().MayRead() && !transfer->share().SeekFavour()) continue;
    std::erase(held_, transfer);
    transfer->Resume();
    loop_.ServeDue();
    FinishCompleted();
  }
}

void Scheduler::Tick() {
  const Clock::time_point now = Clock::now();
  if (now < next_tick_) return;
  next_tick_ = now + kTick;
  for (Transfer* transfer : std::vector(std::from_range, running_)) {
    if (transfer->is_held()) continue;
    transfer->share().Fade();
    if (transfer->IsOverdue(now)) Finish(*transfer, CURLE_OPERATION_TIMEDOUT);
  }
  if (!MayStart()) ParkSlowHosts();
}

void Scheduler::ParkSlowHosts() {
  std::vector<Transfer*> slow;
  std::unordered_map<std::string_view, std::size_t> claims;
  for (Transfer* transfer : running_) {
    if (!transfer->share().is_slow() || transfer->share().is_parked()) continue;
    slow.push_back(transfer);
    claims[transfer->host()] += transfer->share().claim();
  }
  for (Transfer* transfer : slow) {
    if (context_.flow.IsUnfair(claims[transfer->host()])) transfer->Park();
  }
}

void Scheduler::FinishCompleted() {
  while (const auto finished = loop_.NextFinished()) {
    Finish(*Transfer::Of(finished->handle), finished->code);
  }
}

void Scheduler::Finish(Transfer& transfer, CURLcode code) {
  Outcome outcome = transfer.Conclude(code);
  HostQueues::Turn turn = Retire(transfer);
  std::visit([&](auto& how) { Proceed(turn.host, std::move(turn.request), std::move(how)); },
             outcome);
  context_.hosts.Release(turn.host);
}

HostQueues::Turn Scheduler::Retire(Transfer& transfer) {
  loop_.Remove(transfer.handle());
  if (transfer.is_held()) std::erase(held_, &transfer);
  running_.erase(&transfer);
  idle_.push_back(&transfer);
  return transfer.End();
}

OrRejection<Url> Scheduler::Allowed(OrRejection<Url> url) const {
  if (auto refusal = url ? context_.guard.Refusal(url->host) : std::nullopt) {
    return std::unexpected(std::move(*refusal));
  }
  return url;
}

void Scheduler::Proceed(const std::string&, Request request, Body body) {
  Answer(std::move(request), std::move(body));
}

void Scheduler::Proceed(const std::string& host, Request request, Failure failure) {
  Clock::time_point when = Clock::now();
  if (failure.pause > kMaxPause) {
    failure.retry = false;
    failure.rejection.detail += Formatted(", and asked for a wait of {} s; the limit is {} s",
                                          failure.pause->count(), kMaxPause.count());
  } else if (failure.pause > 0s) {
    when += *failure.pause;
    context_.hosts.Pause(host, when);
  } else {
    when += Backoff(request.retries);
  }
  if (!failure.retry || request.retries >= context_.options.retries) {
    return Answer(std::move(request), std::unexpected(std::move(failure.rejection)));
  }
  ++request.retries;
  request.spent = {};
  context_.hosts.AddFirstAt(when, host, std::move(request));
}

void Scheduler::Proceed(const std::string&, Request request, const Redirect& redirect) {
  if (++request.redirects > kMaxRedirects) {
    return Answer(std::move(request),
                  Reject("too_many_redirects", Formatted("over {} redirects", kMaxRedirects)));
  }
  OrRejection<Url> url = Allowed(ResolveUrl(request.url, redirect.location));
  if (!url) {
    url.error().detail.insert(0, "after a redirect: ");
    return Answer(std::move(request), std::unexpected(url.error()));
  }
  request.url = std::move(url->text);
  context_.hosts.AddFirst(QueueOf(*url), std::move(request));
}

void Scheduler::Proceed(const std::string& host, Request request, Vetted) {
  context_.hosts.MarkVetted(host);
  context_.hosts.AddFirst(host, std::move(request));
}

void Scheduler::Proceed(const std::string& host, Request request, UnknownEncoding) {
  request.decompress = false;
  context_.hosts.AddFirst(host, std::move(request));
}

// Jitter spreads out requests that failed together.
Clock::duration Scheduler::Backoff(int retries) {
  const Clock::duration least = kFirstBackoff * (1 << std::min(retries, kMaxDoublings));
  return least +
         Clock::duration(std::uniform_int_distribution<Clock::rep>(0, least.count() / 2)(random_));
}

}  // namespace joist::storage::http
