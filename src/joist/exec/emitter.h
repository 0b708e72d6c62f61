#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/batch.h"
#include "joist/model/graph.h"
#include "joist/model/window.h"

namespace joist::exec {

// The elements [begin, end) of a batch, which share a Meta. Most batches are a single run, so no
// step pays per element for timestamps and windows. Runs overlap where windows do.
struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;
  Meta meta;
};

// Elements on their way to a step, which may read them only during the call.
struct Delivery {
  AnyBatch& batch;
  std::span<const Run> runs;
  bool movable = false;  // Whether nothing reads them afterwards.
};

class Receiver {
 public:
  virtual ~Receiver() = default;

  virtual void Receive(const Delivery& delivery) = 0;
};

// Fills a batch with the elements of one collection and passes it to their receivers. An element
// is written to the slot at size(), then committed.
class Emitter {
 public:
  Emitter(const Collection& collection, std::size_t batch_size);

  void Connect(Receiver& receiver) { receivers_.push_back(&receiver); }
  std::span<Receiver* const> receivers() const { return receivers_; }

  AnyBatch& batch() { return *batch_; }
  std::size_t size() const { return size_; }
  void Commit() {
    if (++size_ == capacity_) [[unlikely]]
      Flush();
  }
  void Commit(std::size_t heap_bytes) {
    bytes_ += heap_bytes;
    holds_large_ |= heap_bytes > kLargeBytes;
    if (++size_ == capacity_ || bytes_ >= kBatchBytes) [[unlikely]]
      Flush();
  }

  // For the elements that follow.
  void SetMeta(const Meta& meta);
  const Meta& meta() const { return runs_.back().meta; }

  // A copy of `bytes` that lasts until the batch has been passed on.
  std::string_view Keep(std::string_view bytes);

  void Flush();
  // Flushes, and frees what the slots still hold.
  void Release();
  // Passes on another step's elements as they are.
  void Forward(const Delivery& delivery);
  // How many elements have been passed on. May be called from any thread.
  std::int64_t forwarded() const { return forwarded_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::size_t kBatchBytes = 256 << 10;
  static constexpr std::size_t kLargeBytes = 8 << 10;  // Not worth keeping in a slot for reuse.

  std::size_t size_ = 0;
  std::size_t capacity_;
  std::size_t used_ = 0;  // The slots that may hold something.
  std::size_t bytes_ = 0;
  bool holds_large_ = false;
  std::unique_ptr<AnyBatch> batch_;
  std::vector<Run> runs_;  // The last is still open.
  std::vector<std::string> kept_;
  std::vector<Receiver*> receivers_;
  std::atomic<std::int64_t> forwarded_ = 0;
};

}  // namespace joist::exec
