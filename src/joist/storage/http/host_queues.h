#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "joist/storage/http/request.h"

namespace joist::storage::http {

// Decides which request starts next: hosts take turns, each in its own order and under its cap.
// A host is forgotten as soon as nothing is queued, running or paused for it. Not thread-safe.
class HostQueues {
 public:
  struct Turn {
    std::string host;
    Request request;
    bool vetted = false;  // Whether MarkVetted() was called for the host.
  };

  explicit HostQueues(int per_host) : per_host_(per_host) {}

  void AddLast(const std::string& host, Request request);
  // A request that has begun goes first, so that old shards finish before new ones.
  void AddFirst(const std::string& host, Request request);
  void AddFirstAt(Clock::time_point when, const std::string& host, Request request);
  // Removes a client's requests and returns their count.
  std::size_t Drop(const Pending* client);

  // The next request that may start. It holds one of its host's places until Release().
  std::optional<Turn> Take(Clock::time_point now);

  // These four take a host for which a place is held.
  void Release(const std::string& host);
  // Call it once for each turn, when the request has an address or has ended without one. Until
  // then the host's next request waits, and so finds the name in libcurl's cache. The first answer
  // alone does not fill that cache: it needs both IPv4's and IPv6's. After a failure nothing waits,
  // or each request would sit out the same timeout in turn.
  void EndLookup(const std::string& host, bool resolved);
  void MarkVetted(const std::string& host);
  void Pause(const std::string& host, Clock::time_point until);

  // When Take() may next have something, unless another call comes first.
  Clock::time_point NextTurn() const;
  std::size_t host_count() const { return hosts_.size(); }

 private:
  struct Host {
    std::list<Request> queue;  // An empty deque would cost 600 bytes a host.
    std::optional<Clock::time_point> paused_until;
    int running = 0;
    int looking_up = 0;
    bool lookup_failed = false;
    bool vetted = false;
    bool in_line = false;
  };
  using Entry = std::pair<const std::string, Host>;
  // A retry, or without a request the end of a pause.
  struct Timer {
    std::string host;
    std::optional<Request> request;
  };

  Entry& Find(const std::string& host) { return *hosts_.try_emplace(host).first; }
  bool CanStart(const Host& host) const;
  // Puts a host in line, or forgets it, after any change to it.
  void Review(Entry& entry);
  void RunTimers(Clock::time_point now);

  const int per_host_;
  std::unordered_map<std::string, Host> hosts_;
  std::deque<Entry*> line_;
  std::multimap<Clock::time_point, Timer> timers_;
};

}  // namespace joist::storage::http
