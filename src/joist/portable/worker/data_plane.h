#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "joist/exec/block_store.h"

namespace joist::portable {

// The streams on which a worker's bundles get and send elements and timers. Thread-safe.
class DataPlane {
 public:
  // One input or output of a bundle. A family is set only for timers.
  struct Lane {
    auto operator<=>(const Lane&) const = default;

    std::string transform;
    std::string family;
  };

  struct Arrival {
    Lane lane;
    std::shared_ptr<const exec::Block> bytes;
    bool last = false;
  };

  // Input that must wait goes to `blocks`, which must outlive this.
  DataPlane(std::string worker_id, exec::BlockStore& blocks);
  ~DataPlane();

  // A bundle calls this for each endpoint that it reads from.
  void Connect(const std::string& endpoint);
  // Waits for the bundle's next block. Throws Error when a stream has ended.
  Arrival Receive(const std::string& instruction);
  // Discards what has come for the bundle, and what still will.
  void Forget(const std::string& instruction);

  // Empty bytes end the lane. Throws Error.
  void Send(const std::string& endpoint, const std::string& instruction, const Lane& lane,
            std::string_view bytes);

  // With no bundle running: says that no more will come, and gives the runner a moment to end the
  // stream. Beam Python prints a stack trace for one that is cancelled.
  void Close();
  // Makes all calls fail, now and later.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist::portable
