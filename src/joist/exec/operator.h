#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "joist/exec/context.h"
#include "joist/exec/emitter.h"
#include "joist/exec/host.h"

namespace joist::exec {

// One step, running on one thread. The public functions turn whatever the step throws into an
// Error that names the step and the element. After that the operator can only be destroyed.
class Operator : public Receiver {
 public:
  enum class Phase { kSetup, kStartBundle, kFinishBundle, kTeardown };

  Operator(const Step& step, Host& host);
  ~Operator() override;

  Emitter& output(std::size_t index) { return *outputs_[index]; }

  void Enter(Phase phase);
  // Outputs are flushed before it returns, since they may be views into the input.
  void Receive(const Delivery& delivery) override;
  void FireTimer(std::string_view encoded_key, Window window, const Timer& timer);

 protected:
  virtual void OnPhase(Phase) {}
  // Handles the elements from `cursor_` up to `end`, which share context().meta(). If it throws,
  // `cursor_` tells which element failed.
  virtual void Process(const Delivery& delivery, std::size_t end) = 0;
  virtual void OnTimer(std::string_view /*encoded_key*/, const Timer&) {}

  const Step& step() const { return step_; }
  Context& context() { return context_; }
  // For the current window.
  const void* side_input(std::size_t index);
  // Points the state at the key of the element at `cursor_`.
  void SelectState(const AnyBatch& batch);
  [[noreturn]] static void ThrowNotCopyable();

  std::size_t cursor_ = 0;

 private:
  struct CachedSide {
    Window main_window;
    std::shared_ptr<const void> value;
  };

  void SetMeta(const Meta& meta);
  void Flush();
  [[noreturn]] void Rethrow(const std::string& element) const;

  const Step& step_;
  Context context_;
  std::vector<std::unique_ptr<Emitter>> outputs_;
  std::vector<CachedSide> sides_;
  ByteWriter key_;
};

}  // namespace joist::exec
