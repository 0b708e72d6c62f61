#include "joist/storage/http/host_queues.h"

#include <utility>

namespace joist::storage::http {

void HostQueues::AddLast(const std::string& host, Request request) {
  Entry& entry = Find(host);
  entry.second.queue.push_back(std::move(request));
  Review(entry);
}

void HostQueues::AddFirst(const std::string& host, Request request) {
  Entry& entry = Find(host);
  entry.second.queue.push_front(std::move(request));
  Review(entry);
}

void HostQueues::AddFirstAt(Clock::time_point when, const std::string& host, Request request) {
  timers_.emplace(when, Timer{host, std::move(request)});
}

std::size_t HostQueues::Drop(const Pending* client) {
  const auto is_theirs = [client](const Request& request) { return request.client == client; };
  std::size_t count = std::erase_if(timers_, [&](const auto& timer) {
    return timer.second.request && is_theirs(*timer.second.request);
  });
  for (auto next = hosts_.begin(); next != hosts_.end();) {
    Entry& entry = *next++;
    count += entry.second.queue.remove_if(is_theirs);
    Review(entry);
  }
  return count;
}

std::optional<HostQueues::Turn> HostQueues::Take(Clock::time_point now) {
  RunTimers(now);
  std::optional<Turn> turn;
  while (!turn && !line_.empty()) {
    Entry& entry = *line_.front();
    line_.pop_front();
    Host& host = entry.second;
    host.in_line = false;
    if (CanStart(host)) {
      turn = Turn{entry.first, std::move(host.queue.front()), host.vetted};
      host.queue.pop_front();
      ++host.running;
      ++host.looking_up;
    }
    Review(entry);
  }
  return turn;
}

void HostQueues::Release(const std::string& host) {
  Entry& entry = Find(host);
  --entry.second.running;
  Review(entry);
}

void HostQueues::EndLookup(const std::string& host, bool resolved) {
  Entry& entry = Find(host);
  --entry.second.looking_up;
  entry.second.lookup_failed = !resolved;
  Review(entry);
}

void HostQueues::MarkVetted(const std::string& host) { Find(host).second.vetted = true; }

void HostQueues::Pause(const std::string& host, Clock::time_point until) {
  auto& paused_until = Find(host).second.paused_until;
  if (paused_until >= until) return;
  paused_until = until;
  timers_.emplace(until, Timer{host});
}

Clock::time_point HostQueues::NextTurn() const {
  if (!line_.empty()) return {};
  return timers_.empty() ? Clock::time_point::max() : timers_.begin()->first;
}

bool HostQueues::CanStart(const Host& host) const {
  return !host.queue.empty() && !host.paused_until && host.running < per_host_ &&
         (host.looking_up == 0 || host.lookup_failed);
}

void HostQueues::Review(Entry& entry) {
  Host& host = entry.second;
  if (host.in_line) return;
  if (CanStart(host)) {
    host.in_line = true;
    line_.push_back(&entry);
  } else if (host.queue.empty() && host.running == 0 && !host.paused_until) {
    hosts_.erase(hosts_.find(entry.first));
  }
}

void HostQueues::RunTimers(Clock::time_point now) {
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Timer timer = std::move(timers_.extract(timers_.begin()).mapped());
    Entry& entry = Find(timer.host);
    if (timer.request) entry.second.queue.push_front(std::move(*timer.request));
    if (entry.second.paused_until <= now) entry.second.paused_until.reset();
    Review(entry);
  }
}

}  // namespace joist::storage::http
