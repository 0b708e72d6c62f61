#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "joist/exec/host.h"
#include "joist/model/window.h"

namespace joist {

// What a step may know about its element and its job.
class Context {
 public:
  Context(const Step& step, exec::Host& host)
      : step_(step), host_(host), cancelled_(host.cancelled()) {}

  // Of the current element; after it, of the last one.
  const Meta& meta() const { return meta_; }
  Timestamp timestamp() const { return meta_.timestamp; }
  Window window() const { return meta_.window; }
  Pane pane() const { return meta_.pane; }
  // The wall clock, or a TestStream's.
  Timestamp processing_time() const { return host_.processing_time(); }

  const std::string& step_name() const { return step_.name; }
  int threads() const { return host_.options().threads; }
  std::uint64_t memory_limit() const { return host_.options().memory_limit; }

  // Whether the job was cancelled or has failed elsewhere. The runner checks between elements; a
  // step that takes long over one should check too. These two may be called from any thread.
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void ThrowIfCancelled() const {
    if (cancelled()) [[unlikely]]
      ThrowCancelled();
  }

  // Says that the rest of this bundle is mostly waiting, so the runner may open another beside it.
  void NoteWaiting() { host_.NoteWaiting(); }

  // For operators.
  const Step& step() const { return step_; }
  exec::Host& host() const { return host_; }
  void set_meta(const Meta& meta) { meta_ = meta; }

 private:
  [[noreturn]] static void ThrowCancelled();

  const Step& step_;
  exec::Host& host_;
  const std::atomic<bool>& cancelled_;
  Meta meta_;
};

}  // namespace joist
