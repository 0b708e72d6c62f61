#include "joist/portable/worker/data_plane.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "joist/base/units.h"
#include "joist/portable/messages.h"
#include "joist/portable/rpc.h"

namespace joist::portable {
namespace {

constexpr std::size_t kQueueBytes = 8 * kMiB;
constexpr std::size_t kMostForgotten = 10'000;

struct Inbox {
  std::deque<DataPlane::Arrival> queue;
  std::size_t bytes = 0;
  bool reading = false;  // Whether its bundle has asked for input yet.
  bool waiting = false;
};

}  // namespace

struct DataPlane::State {
  struct Connection {
    std::unique_ptr<ClientStream> stream;
    std::jthread reader;
  };

  ClientStream& StreamTo(const std::string& endpoint) {
    const std::scoped_lock lock(mutex);
    ThrowIfFailed();
    Connection& connection = connections[endpoint];
    if (!connection.stream) {
      connection.stream = Channel(endpoint, worker_id)
                              .Open("/org.apache.beam.model.fn_execution.v1.BeamFnData/Data");
      connection.reader = std::jthread([this, &stream = *connection.stream] { Read(stream); });
    }
    return *connection.stream;
  }

  void Read(ClientStream& stream) {
    std::string reason = "the runner closed the stream of elements";
    try {
      for (fn_pb::Elements elements; stream.Read(elements);) {
        for (const auto& data : elements.data()) {
          absl::Cord bytes = data.data();
          Deliver(data.instruction_id(), {data.transform_id()}, bytes.Flatten(), data.is_last());
        }
        for (const auto& timers : elements.timers()) {
          Deliver(timers.instruction_id(), {timers.transform_id(), timers.timer_family_id()},
                  timers.timers(), timers.is_last());
        }
      }
    } catch (const std::exception& error) {
      reason = error.what();
    }
    Fail(reason);
  }

  // All bundles share a stream. Holding it up slows the runner down to one bundle's pace, but
  // would starve any other that waits for input, and the first may depend on that one.
  void Deliver(const std::string& instruction, Lane lane, std::string_view bytes, bool last) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] {
      const auto own = inboxes.find(instruction);
      return !failure.empty() || own == inboxes.end() || !own->second.reading ||
             own->second.bytes < kQueueBytes ||
             std::ranges::any_of(
                 inboxes,
                 [](const auto& other) {
                   return other.second.waiting && other.second.queue.empty();
                 });
    });
    lock.unlock();
    Arrival arrival{std::move(lane), blocks.Put(bytes, 8 * kQueueBytes), last};
    lock.lock();
    if (forgotten.contains(instruction)) return;
    Inbox& inbox = inboxes[instruction];
    inbox.bytes += bytes.size();
    inbox.queue.push_back(std::move(arrival));
    changed.notify_all();
  }

  void Fail(const std::string& reason) {
    const std::scoped_lock lock(mutex);
    if (failure.empty()) failure = reason;
    changed.notify_all();
  }

  void ThrowIfFailed() const {
    if (!failure.empty()) throw Error(failure);
  }

  const std::string worker_id;
  exec::BlockStore& blocks;
  std::mutex mutex;
  std::condition_variable changed;
  std::string failure;
  std::map<std::string, Inbox> inboxes;
  std::unordered_set<std::string> forgotten;
  std::deque<std::string> forgotten_in_order;
  std::map<std::string, Connection> connections;
};

DataPlane::DataPlane(std::string worker_id, exec::BlockStore& blocks)
    : state_(new State{std::move(worker_id), blocks}) {}

DataPlane::~DataPlane() { Stop(); }

void DataPlane::Connect(const std::string& endpoint) { state_->StreamTo(endpoint); }

DataPlane::Arrival DataPlane::Receive(const std::string& instruction) {
  std::unique_lock lock(state_->mutex);
  Inbox& inbox = state_->inboxes[instruction];
  inbox.reading = inbox.waiting = true;
  state_->changed.notify_all();
  state_->changed.wait(lock, [&] { return !inbox.queue.empty() || !state_->failure.empty(); });
  inbox.waiting = false;
  state_->ThrowIfFailed();
  Arrival arrival = std::move(inbox.queue.front());
  inbox.queue.pop_front();
  inbox.bytes -= arrival.bytes->size();
  return arrival;
}

void DataPlane::Forget(const std::string& instruction) {
  const std::scoped_lock lock(state_->mutex);
  state_->inboxes.erase(instruction);
  state_->forgotten.insert(instruction);
  state_->forgotten_in_order.push_back(instruction);
  if (state_->forgotten_in_order.size() > kMostForgotten) {
    state_->forgotten.erase(state_->forgotten_in_order.front());
    state_->forgotten_in_order.pop_front();
  }
  state_->changed.notify_all();
}

void DataPlane::Send(const std::string& endpoint, const std::string& instruction, const Lane& lane,
                     std::string_view bytes) {
  fn_pb::Elements elements;
  const auto address = [&](auto* block) {
    block->set_instruction_id(instruction);
    block->set_transform_id(lane.transform);
    block->set_is_last(bytes.empty());
    return block;
  };
  if (lane.family.empty()) {
    address(elements.add_data())->set_data(bytes);
  } else {
    auto* timers = address(elements.add_timers());
    timers->set_timer_family_id(lane.family);
    timers->set_timers(bytes);
  }
  if (!state_->StreamTo(endpoint).Write(elements)) {
    throw Error("the runner closed the stream of elements");
  }
}

void DataPlane::Close() {
  std::unique_lock lock(state_->mutex);
  if (state_->connections.empty()) return;
  for (const auto& [endpoint, connection] : state_->connections) connection.stream->EndWrites();
  state_->changed.wait_for(lock, std::chrono::seconds(1), [&] { return !state_->failure.empty(); });
}

void DataPlane::Stop() {
  state_->Fail("the worker is stopping");
  const std::scoped_lock lock(state_->mutex);
  for (const auto& [endpoint, connection] : state_->connections) connection.stream->HangUp();
}

}  // namespace joist::portable
