#pragma once

// Blocking gRPC calls by the names of their methods, such as "/package.Service/Method". Only
// rpc.cc includes gRPC's headers, and no service code is generated: both are slow to compile.

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "joist/base/error.h"
#include "joist/portable/message_names.h"

namespace joist::portable {

using Message = google::protobuf::MessageLite;

class RpcError : public Error {
 public:
  enum Kind { kOther, kUnreachable, kUnimplemented };

  RpcError(Kind kind, std::string message, Details details)
      : Error(std::move(message), std::move(details)), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// Either end of a call. One thread may read while any number write.
class Stream {
 public:
  virtual ~Stream() = default;

  // False when the other side has no more to say, or the call is broken.
  virtual bool Read(Message& message) = 0;
  // Waits while the other side lags. False when the call is broken.
  virtual bool Write(const Message& message) = 0;
};

// The caller's end. Destroying it cancels the call.
class ClientStream : public Stream {
 public:
  virtual void EndWrites() = 0;
  // Comes after Read has given false. Throws RpcError if the call failed.
  virtual void Finish() = 0;
  // Makes Read and Write give false. May be called from any thread.
  virtual void Cancel() = 0;
  // The same, but first says that no more will come, unless a write is held up.
  virtual void HangUp() = 0;
};

// A connection to HOST:PORT, in plain text and past any proxy, made on first use. Thread-safe.
class Channel {
 public:
  // Every call carries `worker_id`, if there is one.
  explicit Channel(const std::string& endpoint, const std::string& worker_id = {});

  const std::string& endpoint() const;
  // Whether the other side has accepted the connection by then.
  bool WaitUntilConnected(std::chrono::milliseconds limit) const;

  // Throws RpcError.
  void Call(std::string_view method, const Message& request, Message& response,
            std::chrono::milliseconds limit = std::chrono::minutes(10)) const;
  std::unique_ptr<ClientStream> Open(std::string_view method) const;
  // For a method that answers one request with a stream.
  std::unique_ptr<ClientStream> Open(std::string_view method, const Message& request) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

// Serves each call on a thread of its own. Destruction cancels the calls and waits for them.
class Server {
 public:
  Server();
  ~Server();

  // What a handler throws becomes the call's status.
  void Add(std::string_view method, std::function<void(Stream&)> handler);
  template <typename Request, typename Response>
  void AddUnary(std::string_view method, std::function<void(const Request&, Response&)> handler) {
    Add(method, [handler = std::move(handler)](Stream& stream) {
      Request request;
      if (!stream.Read(request)) throw Error("the call has no request");
      Response response;
      handler(request, response);
      stream.Write(response);
    });
  }

  // Comes after all Add. Port 0 picks a free one. Gives the port, or throws UsageError.
  int Start(const std::string& host, int port);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist::portable
