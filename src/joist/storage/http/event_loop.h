#pragma once

#include <curl/curl.h>
#include <sys/epoll.h>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "joist/storage/descriptor.h"
#include "joist/storage/http/request.h"

namespace joist::storage::http {

// libcurl's multi interface on epoll, with its pool of connections. Only Wake() is thread-safe.
class EventLoop {
 public:
  struct Finished {
    CURL* handle;
    CURLcode code;
  };

  explicit EventLoop(int max_connections);
  EventLoop(const EventLoop&) = delete;

  void Add(CURL* handle);
  void Remove(CURL* handle);

  // Sleeps until sockets are ready, libcurl has work, Wake() is called, or the time has come.
  std::span<const epoll_event> Wait(Clock::time_point until);
  void Wake();

  // The handle that waits on an event's socket, if any. It may be one of libcurl's own.
  CURL* HandleOf(const epoll_event& event) const;
  void Serve(const epoll_event& event);
  // Runs what needs no socket event: new and resumed transfers, and libcurl's timers.
  void ServeDue();
  std::optional<Finished> NextFinished();

 private:
  static int OnSocket(CURL* handle, curl_socket_t socket, int what, void* self, void*) noexcept;
  static int OnTimer(CURLM*, long milliseconds, void* self) noexcept;

  Descriptor epoll_;
  Descriptor wake_;
  std::array<epoll_event, 256> events_{};
  std::vector<CURL*> handle_by_socket_;
  Clock::time_point due_ = Clock::time_point::max();
  // Last, since it calls back while it closes its connections.
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_;
};

}  // namespace joist::storage::http
