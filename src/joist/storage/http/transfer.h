#pragma once

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "joist/storage/downloader.h"
#include "joist/storage/http/address_guard.h"
#include "joist/storage/http/flow_control.h"
#include "joist/storage/http/host_queues.h"
#include "joist/storage/http/trust_store.h"

namespace joist::storage::http {

// What all transfers of one downloader have in common.
struct Context {
  const DownloadOptions options;
  FlowControl flow;
  const AddressGuard guard{options.allow_private_hosts};
  HostQueues hosts{options.per_host};
  TrustStore trust;
};

// The ways in which an exchange ends, besides with a Body.
struct Failure {
  Rejection rejection;
  bool retry = false;                         // Whether to try again within this run.
  std::optional<std::chrono::seconds> pause;  // What the host asked for.
};
struct Redirect {
  std::string location;
};
struct Vetted {};           // The host's addresses are allowed; nothing was sent yet.
struct UnknownEncoding {};  // Servers write "UTF-8" or "binary" there, over a plain body.
using Outcome = std::variant<Body, Failure, Redirect, Vetted, UnknownEncoding>;

// A reusable libcurl handle, which runs one exchange at a time and follows no redirect.
//
// A proxy resolves names out of our sight. So behind one, the first exchange with a host only vets
// it: libcurl looks the name up here, and is refused a socket for every address that it finds.
class Transfer {
 public:
  explicit Transfer(Context& context);
  Transfer(const Transfer&) = delete;

  // Null for a null handle, and for one of libcurl's own.
  static Transfer* Of(CURL* handle);
  CURL* handle() const { return handle_.get(); }

  void Begin(HostQueues::Turn turn);
  const Pending* client() const { return exchange_->turn.request.client; }
  // How the exchange ended, given libcurl's result. Call it once, before End().
  Outcome Conclude(CURLcode code);
  HostQueues::Turn End();

  FlowControl::Share& share() { return exchange_->share; }
  bool awaits_response() const { return exchange_ && exchange_->stage == Stage::kRequested; }
  // Whether body bytes have come since the last call.
  bool TakeProgress() { return std::exchange(exchange_->progressed, false); }

  // A held transfer reads nothing, and its clock stands still.
  void Hold();
  void Resume();
  bool is_held() const { return exchange_ && exchange_->held_since; }
  // Moves the body to disk, if there is room, where the rest of it follows.
  void Park();
  const std::string& host() const { return exchange_->turn.host; }
  bool IsOverdue(Clock::time_point now) const;

 private:
  enum class Stage { kResolving, kConnecting, kRequested };

  struct Exchange {
    Exchange(HostQueues::Turn turn, FlowControl& flow) : turn(std::move(turn)), share(flow) {}

    HostQueues::Turn turn;
    FlowControl::Share share;
    Stage stage = Stage::kResolving;
    bool vetting = false;
    Clock::time_point started;
    std::optional<Clock::time_point> held_since;
    std::optional<Rejection> refusal;  // Of an address.
    std::optional<Outcome> verdict;    // Once it is known that the body is not wanted.
    std::optional<std::size_t> length;
    std::size_t received = 0;
    bool progressed = false;
    std::string body;
    Descriptor parked_body;
  };

  static curl_socket_t OnOpenSocket(void* self, curlsocktype, curl_sockaddr* address) noexcept;
  static CURLcode OnTlsContext(CURL*, void* tls_context, void* self) noexcept;
  static int OnConnected(void* self, char*, char*, int, int) noexcept;
  static std::size_t OnData(char* data, std::size_t, std::size_t size, void* self) noexcept;

  void Reach(Stage stage);
  void BeginBody();
  bool Receive(std::string_view data);
  bool WriteParked(std::string_view data);
  std::optional<Outcome> JudgeHeaders() const;
  Failure StatusFailure(long status) const;
  Failure NetworkFailure(CURLcode code) const;
  Failure TooLarge() const;

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }

  Context& context_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::optional<Exchange> exchange_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_;
};

}  // namespace joist::storage::http
