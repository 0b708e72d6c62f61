#include "joist/storage/gcs/channel.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/base/version.h"
#include "joist/storage/gcs/backoff.h"
#include "joist/storage/http/trust_store.h"
#include "joist/storage/offline.h"
#include "joist/storage/url.h"

namespace joist::storage::gcs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPatience{60};
constexpr std::size_t kMaxReplyBytes = 256 * kMiB;
constexpr std::size_t kMaxIdleConnections = 256;
// What one system call may move. Larger buffers fall out of the core's cache. A connection gets the
// large one for receiving only after a large reply, since there may be hundreds.
constexpr long kSmallBuffer = 64 * kKiB;
constexpr long kLargeBuffer = 256 * kKiB;

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

std::string CheckedEndpoint(std::string_view endpoint, Credentials::Kind credentials) {
  const OrRejection<Url> url = ParseUrl(endpoint);
  if (!url || url->text.contains('?')) {
    throw UsageError(Formatted("the endpoint \"{}\" is not a valid URL", endpoint),
                     {.help = "write https://HOST or http://HOST:PORT"});
  }
  const bool from_google =
      credentials == Credentials::Kind::kDefault || credentials == Credentials::Kind::kKeyFile;
  if (from_google && url->text.starts_with("http:") && !IsLoopback(url->host)) {
    throw UsageError(Formatted("Google credentials would reach {} unencrypted", url->host),
                     {.help = "use https://, or no credentials"});
  }
  return url->text.substr(0, url->text.find_last_not_of('/') + 1);
}

std::string UrlOf(const std::string& endpoint, const RestRequest& request) {
  std::string url = endpoint + request.path;
  for (char joint = '?'; const auto& [name, value] : request.query) {
    url += std::exchange(joint, '&') + UrlEncode(name) + '=' + UrlEncode(value);
  }
  return url;
}

class HeaderList {
 public:
  void Add(const std::string& line) {
    if (line.contains('\r') || line.contains('\n')) {
      throw UsageError("a request's header cannot hold a line break");
    }
    if (!line.empty()) list_.reset(curl_slist_append(list_.release(), line.c_str()));
  }
  curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list_{nullptr, curl_slist_free_all};
};

// The bytes of a request, as libcurl takes them. It starts again when it has to repeat the request.
class RequestBody {
 public:
  RequestBody(std::string_view first, Channel::Pieces others) : pieces_{first} {
    pieces_.append_range(others);
  }

  curl_off_t size() const {
    curl_off_t size = 0;
    for (const std::string_view piece : pieces_) size += std::ssize(piece);
    return size;
  }

  static std::size_t OnRead(char* buffer, std::size_t, std::size_t room, void* self) noexcept {
    auto& body = *static_cast<RequestBody*>(self);
    std::size_t count = 0;
    std::size_t skip = body.sent_;
    for (const std::string_view piece : body.pieces_) {
      const std::size_t skipped = std::min(skip, piece.size());
      count += piece.copy(buffer + count, room - count, skipped);
      skip -= skipped;
    }
    body.sent_ += count;
    return count;
  }

  static int OnSeek(void* self, curl_off_t offset, int /*from_start*/) noexcept {
    static_cast<RequestBody*>(self)->sent_ = offset;
    return CURL_SEEKFUNC_OK;
  }

 private:
  std::vector<std::string_view> pieces_;
  std::size_t sent_ = 0;
};

struct SharedTrust {
  std::mutex mutex;
  http::TrustStore store;
};

// Never destroyed, since reads ahead may still be under way when the process ends.
SharedTrust* TheTrust() {
  static auto* const trust = new SharedTrust;
  return trust;
}

CURLcode OnTlsContext(CURL*, void* context, void* shared) noexcept {
  auto& [mutex, store] = *static_cast<SharedTrust*>(shared);
  const std::scoped_lock lock(mutex);
  return store.AttachTo(static_cast<SSL_CTX*>(context)) ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

bool IsTransient(int status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

}  // namespace

int ReplyHead::status() const {
  long status = 0;
  curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::string ReplyHead::operator[](const char* name) const {
  std::string values;
  curl_header* header = nullptr;
  for (std::size_t i = 0; curl_easy_header(curl_, name, i, CURLH_HEADER, -1, &header) == CURLHE_OK;
       ++i) {
    values.append(i == 0 ? "" : ",").append(header->value);
  }
  return values;
}

// A libcurl handle, which keeps its socket from one attempt to the next.
class Channel::Connection {
 public:
  Connection() {
    Set(CURLOPT_USERAGENT, Formatted("joist/{}", Version()).c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    // HTTP/2 costs more CPU for each byte, and gains nothing with one request at a time.
    Set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    Set(CURLOPT_BUFFERSIZE, kSmallBuffer);
    Set(CURLOPT_UPLOAD_BUFFERSIZE, kLargeBuffer);
    Set(CURLOPT_ERRORBUFFER, message_.data());
    Set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    Set(CURLOPT_SSL_CTX_FUNCTION, &OnTlsContext);
    Set(CURLOPT_SSL_CTX_DATA, TheTrust());
    Set(CURLOPT_WRITEFUNCTION, &OnData);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_READFUNCTION, &RequestBody::OnRead);
    Set(CURLOPT_SEEKFUNCTION, &RequestBody::OnSeek);
    Set(CURLOPT_XFERINFOFUNCTION, &OnProgress);
    Set(CURLOPT_XFERINFODATA, this);
    Set(CURLOPT_NOPROGRESS, 0L);
  }

  Outcome Run(const std::string& url, const RestRequest& request, Pieces pieces,
              const HeaderList& headers, std::chrono::seconds patience, const Receiver& receiver,
              const std::stop_token& stop) {
    Set(CURLOPT_URL, url.c_str());
    Set(CURLOPT_HTTPHEADER, headers.get());
    RequestBody body(request.body, pieces);
    Set(CURLOPT_READDATA, &body);
    Set(CURLOPT_SEEKDATA, &body);
    if (request.method == "GET" || (request.method == "DELETE" && request.body.empty())) {
      Set(CURLOPT_HTTPGET, 1L);
    } else {
      Set(CURLOPT_POST, 1L);
      Set(CURLOPT_POSTFIELDSIZE_LARGE, body.size());
    }
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    // When a kept connection dies without a reply, libcurl sends the request again by itself.
    Set(CURLOPT_FRESH_CONNECT, static_cast<long>(request.method == "POST" && !request.repeatable));
    now_ = {.receiver = &receiver, .stop = stop, .patience = patience, .last_moved = Clock::now()};
    const CURLcode code = curl_easy_perform(curl_.get());
    if (now_.thrown) std::rethrow_exception(now_.thrown);
    if (now_.moved > 2 * kLargeBuffer) Set(CURLOPT_BUFFERSIZE, kLargeBuffer);

    Outcome outcome{.reply = {.status = head().status(), .body = std::move(now_.body)}};
    if (code == CURLE_OK || now_.dropped) {
      outcome.transient = IsTransient(outcome.reply.status);
      if (receiver && outcome.reply.ok() && !now_.streaming) receiver(head(), "");
      return outcome;
    }
    long request_bytes = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_REQUEST_SIZE, &request_bytes);
    outcome.sent = request_bytes > 0;
    outcome.failure = Explain(code);
    outcome.transient = code != CURLE_WRITE_ERROR && code != CURLE_PEER_FAILED_VERIFICATION &&
                        code != CURLE_SSL_CACERT_BADFILE && code != CURLE_URL_MALFORMAT;
    return outcome;
  }

 private:
  struct Progress {
    const Receiver* receiver = nullptr;
    std::stop_token stop;
    std::chrono::seconds patience{};
    Clock::time_point last_moved;
    curl_off_t moved = 0;
    std::string body;
    bool streaming = false;
    bool dropped = false;
    std::exception_ptr thrown;
  };

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }
  ReplyHead head() const { return ReplyHead(curl_.get()); }

  std::string Explain(CURLcode code) const {
    if (code == CURLE_WRITE_ERROR) return "the reply is over " + FormatBytes(kMaxReplyBytes);
    if (code == CURLE_ABORTED_BY_CALLBACK) {
      return Formatted("nothing arrived for {} s", now_.patience.count());
    }
    return message_[0] != '\0' ? message_.data() : curl_easy_strerror(code);
  }

  bool Take(std::string_view bytes) {
    if (!now_.streaming && *now_.receiver) now_.streaming = head().status() / 100 == 2;
    if (!now_.streaming) return now_.body.append(bytes).size() <= kMaxReplyBytes;
    now_.dropped = !(*now_.receiver)(head(), bytes);
    return !now_.dropped;
  }

  static std::size_t OnData(char* data, std::size_t, std::size_t size, void* self) noexcept {
    auto& connection = *static_cast<Connection*>(self);
    try {
      if (connection.Take({data, size})) return size;
    } catch (...) {
      connection.now_.thrown = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  static int OnProgress(void* self, curl_off_t, curl_off_t down, curl_off_t,
                        curl_off_t up) noexcept {
    Progress& now = static_cast<Connection*>(self)->now_;
    if (std::exchange(now.moved, down + up) != down + up) {
      now.last_moved = Clock::now();
      return 0;
    }
    return now.stop.stop_requested() || Clock::now() - now.last_moved > now.patience ? 1 : 0;
  }

  std::array<char, CURL_ERROR_SIZE> message_{};
  Progress now_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

Channel::Channel(std::string_view endpoint, const Credentials& credentials, const Retries& retries,
                 bool may_be_public)
    : endpoint_(CheckedEndpoint(endpoint, credentials.kind)),
      retries_(retries),
      may_be_public_(may_be_public),
      authorizer_(credentials, retries) {}

Channel::~Channel() = default;

std::unique_ptr<Channel::Connection> Channel::TakeConnection() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Connection>();
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

Outcome Channel::Attempt(const RestRequest& request, std::chrono::seconds patience,
                         const Receiver& receiver, const std::stop_token& stop, Pieces pieces) {
  CheckOnline();
  const std::string authorization =
      may_be_public_ && request.method == "GET" ? authorizer_.HeaderIfAny() : authorizer_.Header();
  HeaderList headers;
  headers.Add(authorization);
  headers.Add("Expect:");
  headers.Add(request.body.empty() ? "Content-Type:" : "Content-Type: " + request.content_type);
  for (const auto& [name, value] : request.headers) headers.Add(Formatted("{}: {}", name, value));

  std::unique_ptr<Connection> connection = TakeConnection();
  Outcome outcome = connection->Run(UrlOf(endpoint_, request), request, pieces, headers, patience,
                                    receiver, stop);
  {
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(connection));
  }
  // Header() throws what is wrong with the credentials, unless they can be had by now.
  const bool refused = outcome.reply.status == 401 || outcome.reply.status == 403;
  if (refused && authorization.empty() && !authorizer_.Header().empty()) {
    return Attempt(request, patience, receiver, stop, pieces);
  }
  return outcome;
}

Outcome Channel::Send(const RestRequest& request, Pieces pieces) {
  for (Backoff backoff(retries_);;) {
    Outcome outcome = Attempt(request, kPatience, nullptr, {}, pieces);
    const bool harmless = request.method != "POST" || request.repeatable || !outcome.sent ||
                          outcome.reply.status == 429;
    if (!outcome.transient || !harmless || !backoff.Pause()) return outcome;
  }
}

}  // namespace joist::storage::gcs
