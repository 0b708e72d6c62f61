#include "joist/storage/http/transfer.h"

#include <algorithm>
#include <new>
#include <system_error>
#include <vector>

#include "joist/base/format.h"
#include "joist/base/version.h"
#include "joist/storage/http/headers.h"

namespace joist::storage::http {
namespace {

constexpr long kReceiveBufferBytes = 512 * kKiB;  // One buffer, shared by all transfers.
constexpr std::size_t kUnknownLengthBytes = 256 * kKiB;
// An unwanted body is read this far, so that its connection can be used again.
constexpr std::size_t kMaxUnwantedBytes = 64 * kKiB;
// Where only the proxy can resolve names, a lookup here may never be answered.
constexpr std::chrono::duration<double> kMaxVetting{2};

template <typename Value>
Value Info(CURL* handle, CURLINFO info) {
  Value value{};
  curl_easy_getinfo(handle, info, &value);
  return value;
}

std::vector<std::string> Headers(CURL* handle, const char* name) {
  std::vector<std::string> values;
  curl_header* header = nullptr;
  while (curl_easy_header(handle, name, values.size(), CURLH_HEADER, -1, &header) == CURLHE_OK) {
    values.emplace_back(header->value);
  }
  return values;
}

std::string FirstHeader(CURL* handle, const char* name) {
  const std::vector<std::string> values = Headers(handle, name);
  return values.empty() ? "" : values.front();
}

Failure Lasting(std::string cause, std::string detail) {
  return {.rejection = {std::move(cause), std::move(detail)}};
}

Failure Passing(std::string cause, std::string detail, bool retry = true) {
  return {.rejection = {std::move(cause), std::move(detail), true}, .retry = retry};
}

}  // namespace

Transfer::Transfer(Context& context)
    : context_(context), handle_(curl_easy_init(), curl_easy_cleanup) {
  if (!handle_) throw std::bad_alloc();
  Set(CURLOPT_PRIVATE, this);
  Set(CURLOPT_ERRORBUFFER, error_.data());
  Set(CURLOPT_NOSIGNAL, 1L);
  Set(CURLOPT_PROTOCOLS_STR, "http,https");
  // With one transfer on a connection, holding it back stops its sender. HTTP/2 would buffer.
  Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  Set(CURLOPT_USERAGENT, Formatted("{}/{}", kAgentName, Version()).c_str());
  // Images gain nothing from compression. What comes compressed all the same is still decoded.
  Set(CURLOPT_ACCEPT_ENCODING, "identity");
  Set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  Set(CURLOPT_NOPROXY, "");
  Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  for (const CURLoption option :
       {CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH}) {
    Set(option, static_cast<const char*>(nullptr));
  }
  Set(CURLOPT_SSL_CTX_FUNCTION, &OnTlsContext);
  Set(CURLOPT_SSL_CTX_DATA, this);
  Set(CURLOPT_OPENSOCKETFUNCTION, &OnOpenSocket);
  Set(CURLOPT_OPENSOCKETDATA, this);
  Set(CURLOPT_PREREQFUNCTION, &OnConnected);
  Set(CURLOPT_PREREQDATA, this);
  Set(CURLOPT_WRITEFUNCTION, &OnData);
  Set(CURLOPT_WRITEDATA, this);
}

Transfer* Transfer::Of(CURL* handle) {
  return handle == nullptr ? nullptr
                           : static_cast<Transfer*>(Info<void*>(handle, CURLINFO_PRIVATE));
}

void Transfer::Begin(HostQueues::Turn turn) {
  Exchange& exchange = exchange_.emplace(std::move(turn), context_.flow);
  const Request& request = exchange.turn.request;
  const std::string& proxy = context_.options.proxy;
  exchange.vetting = !proxy.empty() && !exchange.turn.vetted;
  exchange.started = Clock::now() - request.spent;
  error_.front() = '\0';
  Set(CURLOPT_URL, request.url.c_str());
  Set(CURLOPT_PROXY, exchange.vetting ? "" : proxy.c_str());  // "" overrides the environment.
  Set(CURLOPT_FRESH_CONNECT, long{exchange.vetting});
  Set(CURLOPT_HTTP_CONTENT_DECODING, long{request.decompress});
}

Outcome Transfer::Conclude(CURLcode code) {
  Exchange& exchange = *exchange_;
  if (exchange.refusal && (exchange.vetting || exchange.stage == Stage::kResolving)) {
    return Failure{*exchange.refusal};
  }
  if (exchange.vetting) return Vetted{};
  if (exchange.received == 0 && awaits_response()) exchange.verdict = JudgeHeaders();
  if (exchange.verdict) return std::move(*exchange.verdict);
  if (code == CURLE_BAD_CONTENT_ENCODING && exchange.turn.request.decompress) {
    return UnknownEncoding{};
  }
  if (code != CURLE_OK) return NetworkFailure(code);
  if (exchange.parked_body) {
    return Body{.lease = context_.flow.Unpark(exchange.received),
                .on_disk = std::move(exchange.parked_body)};
  }
  return Body{.lease = exchange.share.TakeLease(), .in_memory = std::move(exchange.body)};
}

HostQueues::Turn Transfer::End() {
  HostQueues::Turn turn = std::move(exchange_->turn);
  if (exchange_->stage == Stage::kResolving)
    context_.hosts.EndLookup(turn.host, /*resolved=*/false);
  if (!exchange_->vetting) {
    turn.request.spent = exchange_->held_since.value_or(Clock::now()) - exchange_->started;
  }
  exchange_.reset();
  return turn;
}

void Transfer::Hold() {
  exchange_->held_since = Clock::now();
  curl_easy_pause(handle(), CURLPAUSE_RECV);
}

void Transfer::Resume() {
  exchange_->started += Clock::now() - *std::exchange(exchange_->held_since, std::nullopt);
  curl_easy_pause(handle(), CURLPAUSE_CONT);
}

void Transfer::Park() {
  Exchange& exchange = *exchange_;
  Descriptor file = Descriptor::Temporary(context_.options.temp_folder);
  // A compressed body outgrows its announced length.
  const bool is_exact = exchange.length && FirstHeader(handle(), "Content-Encoding").empty();
  if (!file || !exchange.share.Park(is_exact ? *exchange.length : context_.options.max_bytes)) {
    return;
  }
  exchange.parked_body = std::move(file);
  WriteParked(std::exchange(exchange.body, {}));
}

bool Transfer::WriteParked(std::string_view data) {
  if (exchange_->parked_body.Write(data)) return true;
  exchange_->verdict =
      Passing("no_space", Formatted("cannot write in {}: {}", context_.options.temp_folder,
                                    std::generic_category().message(errno)));
  return false;
}

bool Transfer::IsOverdue(Clock::time_point now) const {
  const Clock::duration spent = now - exchange_->started;
  if (exchange_->vetting) return spent - exchange_->turn.request.spent >= kMaxVetting;
  return spent >= context_.options.timeout;
}

// Every connection passes through here, with the very address that it will use.
curl_socket_t Transfer::OnOpenSocket(void* self, curlsocktype, curl_sockaddr* address) noexcept {
  auto& transfer = *static_cast<Transfer*>(self);
  Exchange& exchange = *transfer.exchange_;
  const bool is_proxy = !transfer.context_.options.proxy.empty() && !exchange.vetting;
  if (auto refusal = is_proxy ? std::nullopt : transfer.context_.guard.Refusal(address->addr)) {
    exchange.refusal = std::move(refusal);
    return CURL_SOCKET_BAD;
  }
  if (exchange.vetting) return CURL_SOCKET_BAD;
  transfer.Reach(Stage::kConnecting);
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

CURLcode Transfer::OnTlsContext(CURL*, void* tls_context, void* self) noexcept {
  TrustStore& trust = static_cast<Transfer*>(self)->context_.trust;
  return trust.AttachTo(static_cast<SSL_CTX*>(tls_context)) ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

int Transfer::OnConnected(void* self, char*, char*, int, int) noexcept {
  static_cast<Transfer*>(self)->Reach(Stage::kRequested);
  return CURL_PREREQFUNC_OK;
}

std::size_t Transfer::OnData(char* data, std::size_t, std::size_t size, void* self) noexcept {
  if (size == 0) return 0;
  return static_cast<Transfer*>(self)->Receive({data, size}) ? size : CURL_WRITEFUNC_ERROR;
}

void Transfer::Reach(Stage stage) {
  if (std::exchange(exchange_->stage, stage) == Stage::kResolving) {
    context_.hosts.EndLookup(exchange_->turn.host, /*resolved=*/true);
  }
}

void Transfer::BeginBody() {
  Exchange& exchange = *exchange_;
  const auto length = Info<curl_off_t>(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
  if (length >= 0) exchange.length = length;
  exchange.verdict = JudgeHeaders();
}

bool Transfer::Receive(std::string_view data) {
  Exchange& exchange = *exchange_;
  if (exchange.received == 0) BeginBody();
  exchange.received += data.size();
  if (exchange.verdict) {
    return std::max(exchange.received, exchange.length.value_or(0)) <= kMaxUnwantedBytes;
  }
  if (exchange.received > context_.options.max_bytes) {
    exchange.verdict = TooLarge();
    return false;
  }
  if (exchange.parked_body) return WriteParked(data);
  exchange.share.Grow(exchange.received, exchange.length);
  // Reserved any sooner, the buffers of waiting transfers would take memory that no one counts.
  if (exchange.share.is_admitted()) {
    exchange.body.reserve(exchange.length.value_or(kUnknownLengthBytes));
  }
  exchange.body += data;
  exchange.progressed = true;
  return true;
}

std::optional<Outcome> Transfer::JudgeHeaders() const {
  const auto status = Info<long>(handle(), CURLINFO_RESPONSE_CODE);
  if (status < 200) return std::nullopt;
  if (std::ranges::contains(std::array{301, 302, 303, 307, 308}, status)) {
    std::string location = FirstHeader(handle(), "Location");
    if (!location.empty()) return Redirect{std::move(location)};
  }
  if (status >= 300) return StatusFailure(status);
  if (context_.options.honour_robots_tag) {
    for (const std::string& value : Headers(handle(), "X-Robots-Tag")) {
      if (RobotsTagForbids(value)) return Lasting("robots_tag", "X-Robots-Tag: " + value);
    }
  }
  if (exchange_->length > context_.options.max_bytes) return TooLarge();
  return std::nullopt;
}

Failure Transfer::StatusFailure(long status) const {
  std::string cause = Formatted("http_{}", status);
  std::string detail = Formatted("{} answered with status {}", exchange_->turn.host, status);
  if (status != 408 && status != 429 && status / 100 != 5) {
    return Lasting(std::move(cause), std::move(detail));
  }
  Failure failure = Passing(std::move(cause), std::move(detail));
  if (status == 429 || status == 503) {
    failure.pause =
        ParseRetryAfter(FirstHeader(handle(), "Retry-After"), FirstHeader(handle(), "Date"));
  }
  return failure;
}

Failure Transfer::NetworkFailure(CURLcode code) const {
  std::string detail = error_.front() != '\0' ? error_.data() : curl_easy_strerror(code);
  if (Info<long>(handle(), CURLINFO_HTTP_CONNECTCODE) >= 300) return Passing("proxy", detail);
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT: {
      constexpr std::array kDoing = {"looking up", "connecting to", "receiving from"};
      detail = Formatted("{:g} s ran out while {} {}", context_.options.timeout.count(),
                         kDoing[std::to_underlying(exchange_->stage)], exchange_->turn.host);
      return Passing("timeout", detail, /*retry=*/false);
    }
    case CURLE_COULDNT_RESOLVE_HOST:
      return Passing("dns", detail);
    case CURLE_COULDNT_CONNECT:
      return Passing(context_.options.proxy.empty() ? "connection" : "proxy", detail);
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_PROXY:
      return Passing("proxy", detail);
    case CURLE_PEER_FAILED_VERIFICATION:
      return Lasting("tls", detail);
    case CURLE_SSL_CACERT_BADFILE:
      return Passing("tls", context_.trust.failure(), /*retry=*/false);
    case CURLE_SSL_CONNECT_ERROR:
      return Passing("tls", detail);
    case CURLE_URL_MALFORMAT:
      return Lasting("bad_url", detail);
    case CURLE_BAD_CONTENT_ENCODING:
    case CURLE_TOO_LARGE:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_WRITE_ERROR:
      return Lasting("bad_response", detail);
    default:
      return Passing("connection", detail);
  }
}

Failure Transfer::TooLarge() const {
  return Lasting("too_large", "the body is over " + FormatBytes(context_.options.max_bytes));
}

}  // namespace joist::storage::http
