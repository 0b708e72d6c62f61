#include "joist/storage/http/event_loop.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>

#include "joist/base/error.h"

namespace joist::storage::http {
namespace {

CURLM* NewMulti() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* multi = started == CURLE_OK ? curl_multi_init() : nullptr;
  if (multi == nullptr) throw Error("cannot start libcurl");
  return multi;
}

}  // namespace

EventLoop::EventLoop(int max_connections)
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      multi_(NewMulti(), curl_multi_cleanup) {
  // Edge-triggered, an eventfd reports each write without ever being read.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = wake_.get()}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.get(), &event) != 0) {
    throw SystemError("start", "the downloader", errno);
  }
  CURLM* multi = multi_.get();
  curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, &OnSocket);
  curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, &OnTimer);
  curl_multi_setopt(multi, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, long{max_connections});
  // A lookup blocks a thread, one for IPv4 and one for IPv6. Threads start on demand; with the
  // default of 20, ten slow names would stall all others. At the end they are left behind.
  curl_multi_setopt(multi, CURLMOPT_RESOLVE_THREADS_MAX, 2L * max_connections);
  curl_multi_setopt(multi, CURLMOPT_QUICK_EXIT, 1L);
}

void EventLoop::Add(CURL* handle) { curl_multi_add_handle(multi_.get(), handle); }

void EventLoop::Remove(CURL* handle) { curl_multi_remove_handle(multi_.get(), handle); }

std::span<const epoll_event> EventLoop::Wait(Clock::time_point until) {
  const Clock::time_point now = Clock::now();
  const auto end = std::clamp(std::min(until, due_), now, now + std::chrono::hours(1));
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(end - now);
  const int count =
      epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), wait.count());
  return std::span(events_).first(std::max(count, 0));
}

void EventLoop::Wake() { eventfd_write(wake_.get(), 1); }

CURL* EventLoop::HandleOf(const epoll_event& event) const {
  return event.data.fd < std::ssize(handle_by_socket_) ? handle_by_socket_[event.data.fd] : nullptr;
}

void EventLoop::Serve(const epoll_event& event) {
  if (HandleOf(event) == nullptr) return;
  const int ready = ((event.events & (EPOLLIN | EPOLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
                    ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0) |
                    ((event.events & EPOLLERR) != 0 ? CURL_CSELECT_ERR : 0);
  int running = 0;
  curl_multi_socket_action(multi_.get(), event.data.fd, ready, &running);
}

void EventLoop::ServeDue() {
  if (due_ > Clock::now()) return;
  due_ = Clock::time_point::max();
  int running = 0;
  curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running);
}

std::optional<EventLoop::Finished> EventLoop::NextFinished() {
  int left = 0;
  const CURLMsg* message = curl_multi_info_read(multi_.get(), &left);
  if (message == nullptr) return std::nullopt;
  return Finished{message->easy_handle, message->data.result};
}

int EventLoop::OnSocket(CURL* handle, curl_socket_t socket, int what, void* self, void*) noexcept {
  auto& loop = *static_cast<EventLoop*>(self);
  if (socket >= std::ssize(loop.handle_by_socket_)) loop.handle_by_socket_.resize(socket + 1);
  CURL*& known = loop.handle_by_socket_[socket];
  int operation = known == nullptr ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (what == CURL_POLL_REMOVE) operation = EPOLL_CTL_DEL;
  known = what == CURL_POLL_REMOVE ? nullptr : handle;

  epoll_event event{.data = {.fd = socket}};
  if ((what & CURL_POLL_IN) != 0) event.events |= EPOLLIN;
  if ((what & CURL_POLL_OUT) != 0) event.events |= EPOLLOUT;
  // Should this fail, one transfer times out; reporting it would abort them all.
  epoll_ctl(loop.epoll_.get(), operation, socket, &event);
  return 0;
}

int EventLoop::OnTimer(CURLM*, long milliseconds, void* self) noexcept {
  static_cast<EventLoop*>(self)->due_ =
      milliseconds < 0 ? Clock::time_point::max()
                       : Clock::now() + std::chrono::milliseconds(milliseconds);
  return 0;
}

}  // namespace joist::storage::http
