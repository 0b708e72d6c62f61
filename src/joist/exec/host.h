#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "joist/model/graph.h"
#include "joist/model/options.h"
#include "joist/model/window.h"

namespace joist {

class MetricRecorder;

// A call that a stateful step has asked for. A key has one timer of each tag and domain per window.
struct Timer {
  enum Domain { kEventTime, kProcessingTime, kWindowExpiration };

  std::string tag;
  Domain domain = kEventTime;
  Timestamp time;
  Timestamp output_timestamp;  // Of what is emitted when it fires.
};

namespace exec {

class BlockStore;

// The state and timers of a stateful step. Changes last only if their bundle succeeds.
class StateStore {
 public:
  virtual ~StateStore() = default;

  // Chooses whose state the other functions use.
  virtual void Select(std::string_view encoded_key, Window window) = 0;
  // All that was appended to a cell. Valid until the next call.
  virtual std::string_view Read(std::string_view cell) = 0;
  virtual void Append(std::string_view cell, std::string_view bytes) = 0;
  virtual void Clear(std::string_view cell) = 0;
  virtual void SetTimer(Timer timer) = 0;
  virtual void ClearTimer(std::string_view tag, Timer::Domain domain) = 0;
};

// What a splittable step leaves for later.
struct Residual {
  std::string element;  // An encoded KV<element, restriction>.
  Meta meta;
  Duration delay;
  Timestamp watermark;  // No output to come will be earlier.
};

// What a runner supplies to one instance of a stage. Called on the thread of the running bundle.
class Host {
 public:
  virtual ~Host() = default;

  virtual const PipelineOptions& options() const = 0;
  // Set, from any thread, when the bundle should stop.
  virtual const std::atomic<bool>& cancelled() const = 0;
  virtual Timestamp processing_time() const = 0;
  // The bundle will not keep a core busy.
  virtual void NoteWaiting() = 0;

  virtual MetricRecorder& metrics() = 0;
  virtual BlockStore& blocks() = 0;
  // The memory that each step with a table may use.
  virtual std::size_t table_bytes() const = 0;

  // What `side.build` makes of the values in one of the side input's own windows.
  virtual std::shared_ptr<const void> ReadSideInput(const SideInput& side, Window window) = 0;
  // These two serve only the first step of a stage.
  virtual StateStore& state() = 0;
  virtual void Defer(Residual residual) = 0;
};

}  // namespace exec
}  // namespace joist
