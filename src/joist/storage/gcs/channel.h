#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "joist/storage/gcs/authorizer.h"
#include "joist/storage/rest_client.h"

namespace joist::storage::gcs {

// The status line and headers of a reply that is arriving.
class ReplyHead {
 public:
  explicit ReplyHead(void* curl) : curl_(curl) {}

  int status() const;
  // Repeated headers are joined by commas. Empty when there is none.
  std::string operator[](const char* name) const;

 private:
  void* curl_;
};

// How one attempt at a request ended.
struct Outcome {
  RestReply reply;      // The status is zero when none came.
  std::string failure;  // Why the reply is missing or incomplete. Empty when it is whole.
  bool sent = true;     // Whether the server may have seen the request.
  bool transient = false;

  bool ok() const { return failure.empty() && reply.ok(); }
  std::string Describe() const { return failure.empty() ? reply.Describe() : failure; }
};

// Authorised HTTP/1.1 to one endpoint. Thread-safe: each call has a connection to itself.
class Channel {
 public:
  // Sees a successful reply's body as it arrives, and is called at least once. Returns false to
  // drop the rest. What it throws is passed on.
  using Receiver = std::function<bool(const ReplyHead& head, std::string_view bytes)>;

  // What follows a request's own body, without being copied into it.
  using Pieces = std::span<const std::string_view>;

  // Throws UsageError, as RestClient states. Where what is read `may_be_public`, a lack of default
  // credentials fails a GET only once the server has refused it.
  Channel(std::string_view endpoint, const Credentials& credentials, const Retries& retries,
          bool may_be_public = false);
  ~Channel();

  // One attempt, given up when no byte has moved for `patience`, or since `stop`. The body goes to
  // `receiver` if there is one and the status is a success, and otherwise into the outcome.
  Outcome Attempt(const RestRequest& request, std::chrono::seconds patience,
                  const Receiver& receiver = nullptr, const std::stop_token& stop = {},
                  Pieces pieces = {});
  // The last of as many attempts as the request needs and allows.
  Outcome Send(const RestRequest& request, Pieces pieces = {});

  const std::string& endpoint() const { return endpoint_; }
  Authorizer& authorizer() { return authorizer_; }

 private:
  class Connection;
  std::unique_ptr<Connection> TakeConnection();

  std::string endpoint_;
  const Retries retries_;
  const bool may_be_public_;
  Authorizer authorizer_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace joist::storage::gcs
