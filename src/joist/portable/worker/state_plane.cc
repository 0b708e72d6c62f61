#include "joist/portable/worker/state_plane.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "joist/portable/messages.h"
#include "joist/portable/rpc.h"

namespace joist::portable {
namespace {

constexpr std::size_t kMostUnanswered = 1000;

using Reply = std::shared_ptr<std::optional<fn_pb::StateResponse>>;

fn_pb::StateRequest RequestFor(const StateAddress& address) {
  fn_pb::StateRequest request;
  fn_pb::StateKey& key = *request.mutable_state_key();
  if (address.kind == StateAddress::kRestOfGroup) {
    key.mutable_runner()->set_key(address.key);
  } else if (address.kind == StateAddress::kSideInput) {
    auto& side = *key.mutable_iterable_side_input();
    side.set_transform_id(address.transform);
    side.set_side_input_id(address.name);
    side.set_window(address.window);
  } else {
    auto& bag = *key.mutable_bag_user_state();
    bag.set_transform_id(address.transform);
    bag.set_user_state_id(address.name);
    bag.set_window(address.window);
    bag.set_key(address.key);
  }
  return request;
}

}  // namespace

struct StatePlane::State {
  struct Connection {
    std::unique_ptr<ClientStream> stream;
    std::jthread reader;
  };

  Reply Send(const std::string& endpoint, fn_pb::StateRequest& request) {
    std::unique_lock lock(mutex);
    if (ended) ThrowEnded();
    Connection& connection = connections[endpoint];
    if (!connection.stream) {
      connection.stream = Channel(endpoint, worker_id)
                              .Open("/org.apache.beam.model.fn_execution.v1.BeamFnState/State");
      connection.reader = std::jthread([this, &stream = *connection.stream] { Read(stream); });
    }
    request.set_id(std::to_string(++sent));
    Reply reply = unanswered[request.id()] = std::make_shared<Reply::element_type>();
    lock.unlock();
    if (!connection.stream->Write(request)) ThrowEnded();
    return reply;
  }

  fn_pb::StateResponse Await(const Reply& reply) {
    std::unique_lock lock(mutex);
    answered.wait(lock, [&] { return reply->has_value() || ended; });
    if (!reply->has_value()) ThrowEnded();
    if (!(*reply)->error().empty()) {
      throw Error("the runner refused a request for state", {.cause = (*reply)->error()});
    }
    return std::move(**reply);
  }

  void Read(ClientStream& stream) {
    for (fn_pb::StateResponse response; stream.Read(response);) {
      const std::scoped_lock lock(mutex);
      if (const auto node = unanswered.extract(response.id())) *node.mapped() = response;
      answered.notify_all();
    }
    const std::scoped_lock lock(mutex);
    ended = true;
    answered.notify_all();
  }

  [[noreturn]] static void ThrowEnded() { throw Error("the stream for state has ended"); }

  const std::string worker_id;
  std::mutex mutex;
  std::condition_variable answered;
  bool ended = false;
  std::uint64_t sent = 0;
  std::map<std::string, Reply> unanswered;
  std::map<std::string, Connection> connections;
};

class StatePlane::Client final : public RunnerState {
 public:
  Client(State& plane, std::string endpoint, const std::string& instruction)
      : plane_(plane), endpoint_(std::move(endpoint)), instruction_(instruction) {}

  void Get(const StateAddress& address,
           const std::function<void(std::string_view)>& on_page) override {
    fn_pb::StateRequest request = RequestFor(address);
    request.mutable_get();
    do {
      const fn_pb::StateResponse response = plane_.Await(Send(request));
      on_page(response.get().data());
      request.mutable_get()->set_continuation_token(response.get().continuation_token());
    } while (!request.get().continuation_token().empty());
  }

  void Append(const StateAddress& address, std::string_view bytes) override {
    fn_pb::StateRequest request = RequestFor(address);
    request.mutable_append()->set_data(bytes);
    Change(request);
  }

  void Clear(const StateAddress& address) override {
    fn_pb::StateRequest request = RequestFor(address);
    request.mutable_clear();
    Change(request);
  }

  void Settle() override { SettleDownTo(0); }

 private:
  Reply Send(fn_pb::StateRequest& request) {
    request.set_instruction_id(instruction_);
    return plane_.Send(endpoint_, request);
  }

  void Change(fn_pb::StateRequest& request) {
    changes_.push_back(Send(request));
    SettleDownTo(kMostUnanswered);
  }

  void SettleDownTo(std::size_t count) {
    for (; changes_.size() > count; changes_.pop_front()) plane_.Await(changes_.front());
  }

  State& plane_;
  std::string endpoint_;
  const std::string& instruction_;
  std::deque<Reply> changes_;
};

StatePlane::StatePlane(std::string worker_id) : state_(new State{std::move(worker_id)}) {}

StatePlane::~StatePlane() { Stop(); }

std::unique_ptr<RunnerState> StatePlane::Open(const std::string& endpoint,
                                              const std::string& instruction) {
  return std::make_unique<Client>(*state_, endpoint, instruction);
}

void StatePlane::Stop() {
  const std::scoped_lock lock(state_->mutex);
  state_->ended = true;
  state_->answered.notify_all();
  for (const auto& [endpoint, connection] : state_->connections) connection.stream->HangUp();
}

}  // namespace joist::portable
