#include "joist/portable/rpc.h"

#include <absl/log/globals.h>
#include <google/protobuf/message_lite.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <cstdlib>
#include <deque>
#include <mutex>

#include "joist/base/format.h"

namespace joist::portable {
namespace {

using grpc::ByteBuffer;
using grpc::internal::RpcMethod;

// gRPC's own log repeats, less clearly, what the errors here say.
void Quieten() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (std::getenv("GRPC_VERBOSITY") == nullptr) {
      absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
    }
  });
}

// On the wire every kind of method is a stream both ways, so one implementation serves all.
template <typename Base, typename Raw>
class StreamOver : public Base {
 public:
  bool Read(Message& message) override {
    ByteBuffer bytes;
    return raw_->Read(&bytes) &&
           grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok();
  }

  bool Write(const Message& message) override {
    ByteBuffer bytes;
    bool owned = false;
    if (!grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owned).ok()) return false;
    const std::scoped_lock lock(writing_);
    return !ended_ && raw_->Write(bytes);
  }

  Raw* raw_ = nullptr;

 protected:
  std::mutex writing_;
  bool ended_ = false;
};

using RawClient = grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>;
using RawServer = grpc::ServerReaderWriter<ByteBuffer, ByteBuffer>;

class OpenCall final : public StreamOver<ClientStream, RawClient> {
 public:
  OpenCall(std::string_view method, std::string endpoint)
      : method_(method), endpoint_(std::move(endpoint)) {}
  ~OpenCall() override { Cancel(); }

  grpc::ClientContext& context() { return context_; }
  void Start(grpc::Channel& channel) {
    call_.reset(grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>::Create(
        &channel, RpcMethod(method_.c_str(), RpcMethod::BIDI_STREAMING), &context_));
    raw_ = call_.get();
  }

  void EndWrites() override {
    const std::scoped_lock lock(writing_);
    if (!std::exchange(ended_, true)) call_->WritesDone();
  }

  void Finish() override {
    const grpc::Status status = call_->Finish();
    if (status.ok()) return;
    const grpc::StatusCode code = status.error_code();
    const RpcError::Kind kind = code == grpc::UNAVAILABLE     ? RpcError::kUnreachable
                                : code == grpc::UNIMPLEMENTED ? RpcError::kUnimplemented
                                                              : RpcError::kOther;
    throw RpcError(
        kind,
        Formatted("the call {} to {} failed", method_.substr(method_.rfind('.') + 1), endpoint_),
        {.cause = status.error_message().empty()
                      ? Formatted("gRPC status {}; its log may say more", int{code})
                      : status.error_message()});
  }

  void Cancel() override { context_.TryCancel(); }

  void HangUp() override {
    const std::unique_lock lock(writing_, std::try_to_lock);
    if (lock && !std::exchange(ended_, true)) call_->WritesDone();
    Cancel();
  }

 private:
  std::string method_;
  std::string endpoint_;
  grpc::ClientContext context_;
  std::unique_ptr<RawClient> call_;
};

class Service final : public grpc::Service {
 public:
  void Add(std::string_view method, std::function<void(Stream&)> handler) {
    const auto serve = [handler = std::move(handler)](Service*, grpc::ServerContext*,
                                                      RawServer* raw) {
      try {
        StreamOver<Stream, RawServer> stream;
        stream.raw_ = raw;
        handler(stream);
        return grpc::Status::OK;
      } catch (const std::exception& error) {
        return grpc::Status(grpc::UNKNOWN, error.what());
      }
    };
    AddMethod(new grpc::internal::RpcServiceMethod(
        names_.emplace_back(method).c_str(), RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<Service, ByteBuffer, ByteBuffer>(serve, this)));
  }

 private:
  std::deque<std::string> names_;
};

}  // namespace

struct Channel::State {
  std::unique_ptr<OpenCall> Prepare(std::string_view method) const {
    auto call = std::make_unique<OpenCall>(method, endpoint);
    if (!worker_id.empty()) call->context().AddMetadata("worker_id", worker_id);
    return call;
  }

  std::string endpoint;
  std::string worker_id;
  std::shared_ptr<grpc::Channel> channel;
};

Channel::Channel(const std::string& endpoint, const std::string& worker_id) {
  Quieten();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetMaxSendMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // A failure's description can hold a JVM's whole stack trace.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 1 << 20);
  state_ = std::make_shared<State>(
      endpoint, worker_id,
      grpc::CreateCustomChannel(endpoint, grpc::InsecureChannelCredentials(), arguments));
}

const std::string& Channel::endpoint() const { return state_->endpoint; }

bool Channel::WaitUntilConnected(std::chrono::milliseconds limit) const {
  return state_->channel->WaitForConnected(std::chrono::system_clock::now() + limit);
}

void Channel::Call(std::string_view method, const Message& request, Message& response,
                   std::chrono::milliseconds limit) const {
  const auto call = state_->Prepare(method);
  call->context().set_deadline(std::chrono::system_clock::now() + limit);
  call->Start(*state_->channel);
  call->Write(request);
  call->EndWrites();
  const bool answered = call->Read(response);
  call->Finish();
  if (!answered) throw Error(Formatted("{} gave no answer to {}", endpoint(), method));
}

std::unique_ptr<ClientStream> Channel::Open(std::string_view method) const {
  auto call = state_->Prepare(method);
  call->Start(*state_->channel);
  return call;
}

std::unique_ptr<ClientStream> Channel::Open(std::string_view method, const Message& request) const {
  auto call = Open(method);
  call->Write(request);
  call->EndWrites();
  return call;
}

struct Server::State {
  Service service;
  std::unique_ptr<grpc::Server> server;
};

Server::Server() : state_(std::make_unique<State>()) { Quieten(); }

Server::~Server() {
  if (state_->server) state_->server->Shutdown(std::chrono::system_clock::now());
}

void Server::Add(std::string_view method, std::function<void(Stream&)> handler) {
  state_->service.Add(method, std::move(handler));
}

int Server::Start(const std::string& host, int port) {
  const bool bare_ipv6 = host.contains(':') && !host.starts_with('[');
  const std::string address = Formatted("{}:{}", bare_ipv6 ? "[" + host + "]" : host, port);
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(-1);
  // Else a second server on the port would start, and take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&state_->service);
  state_->server = builder.BuildAndStart();
  if (!state_->server) {
    throw UsageError("cannot listen on " + address,
                     {.help = "choose a free port, and an address of this machine"});
  }
  return port;
}

}  // namespace joist::portable
