#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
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

// The range of offsets that a splittable step is working through. The host may shorten it
// meanwhile, from another thread, to hand the rest to another worker.
class SharedRange {
 public:
  virtual ~SharedRange() = default;

  // A call starts on the KV<element, OffsetRange> at `index`.
  virtual void Begin(const AnyBatch& batch, std::size_t index, const Meta& meta) = 0;
  virtual bool TryClaim(std::int64_t offset) = 0;
  virtual void SetWatermark(Timestamp watermark) = 0;
  // The call has returned. Gives the offset at which the range came to end.
  virtual std::int64_t End() = 0;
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
  virtual StateStore& state(const Step& step) = 0;
  virtual void Defer(const Step& step, Residual residual) = 0;
  // Null if the host leaves running calls alone.
  virtual SharedRange* shared_range(const Step&) { return nullptr; }
  // Calls `action` once the bundle's output is safe, and never if the bundle fails.
  virtual void AfterCommit(std::function<void()> action) = 0;
};

}  // namespace exec
}  // namespace joist
