#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace joist::storage {

// Who a request to a service comes from. Nothing is looked up before the first request.
struct Credentials {
  enum class Kind : std::uint8_t {
    kDefault,  // Google's application default credentials.
    kKeyFile,  // `value` is the path of a service account's JSON key.
    kToken,    // `value` is a bearer token.
    kNone,
  };
  Kind kind = Kind::kDefault;
  std::string value;
};

// How 408, 429, 5xx and broken connections are retried. Pauses double, with jitter.
struct Retries {
  int attempts = 10;  // In all. A download that has got further starts counting again.
  std::chrono::milliseconds first_pause{100};
  std::chrono::milliseconds longest_pause{10'000};
};

using NamedValues = std::vector<std::pair<std::string, std::string>>;

struct RestRequest {
  std::string method = "GET";
  std::string path;   // Follows the endpoint as it is: pass users' names through UrlEncode().
  NamedValues query;  // Encoded here.
  std::string body;
  std::string content_type = "application/json";
  NamedValues headers;
  // Whether a POST that arrives twice does no harm. If not, it is sent again only when the server
  // cannot have acted on it: after a 429, or a failure to connect.
  bool repeatable = false;
};

struct RestReply {
  int status = 0;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  // "HTTP 403: " and the message in an error's JSON, or else the start of the body.
  std::string Describe() const;
};

// Calls one JSON-over-HTTP service. Thread-safe. Calls block, and connections are kept.
class RestClient {
 public:
  // `endpoint` is like "https://dataflow.googleapis.com", and may go on with a path. Throws
  // UsageError for a bad one, and when Google's credentials would leave this machine unencrypted.
  RestClient(const std::string& endpoint, const Credentials& credentials, Retries retries = {});
  ~RestClient();

  // The last reply, whatever its status. Redirects are not followed. Throws Error when none came,
  // and when there are no credentials.
  RestReply Send(const RestRequest& request) const;
  // The body of a successful reply. Otherwise throws Error: "cannot ACTION", and why.
  std::string Call(const RestRequest& request, std::string_view action) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Percent-encodes all but letters, digits and "-._~".
std::string UrlEncode(std::string_view text);

}  // namespace joist::storage
