#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "joist/exec/emitter.h"

namespace joist {

// Where a step puts its elements. They take the timestamp, window and pane of the input element.
// Any call may run the steps that follow, and so throw what they throw: let that pass.
//
// A std::string_view element, alone or in a KV, costs no copy if it lies in the input element.
// Any other is copied, so it may point into a local buffer.
template <typename T>
class Output {
 public:
  using Element = T;
  static constexpr bool kHoldsViews = !std::is_same_v<T, Owned<T>>;

  explicit Output(exec::Emitter& emitter)
      : emitter_(emitter), items_(Batch<T>::ItemsOf(emitter.batch())) {}

  void operator()(const T& value) {
    Slot() = value;
    Commit();
  }
  void operator()(T&& value) {
    Slot() = std::move(value);
    Commit();
  }

  // The next element, to be written in place. It holds an older value, whose buffers can be
  // reused. It is emitted only by Commit().
  T& Slot() { return items_[emitter_.size()]; }
  void Commit() {
    if constexpr (kHoldsViews) {
      const std::size_t held = KeepViews(Slot());
      held == 0 ? emitter_.Commit() : emitter_.Commit(held);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      emitter_.Commit();
    } else {
      emitter_.Commit(HeapBytes(Slot()));
    }
  }

  // Emits with another timestamp. WindowInto then assigns windows by it.
  void At(Timestamp timestamp, T value) {
    Meta meta = emitter_.meta();
    meta.timestamp = timestamp;
    In(meta, std::move(value));
  }
  // Emits for an earlier input element, whose Context::meta() was saved.
  void In(const Meta& meta, T value) {
    const Meta current = emitter_.meta();
    emitter_.SetMeta(meta);
    (*this)(std::move(value));
    emitter_.SetMeta(current);
  }

  // Passes the elements so far to the next steps now.
  void Flush() { emitter_.Flush(); }

  exec::Emitter& emitter() { return emitter_; }
  // For operators: views within `bytes` stay valid until the next flush.
  void SetLasting(std::string_view bytes) { lasting_ = bytes; }

 private:
  // Copies the views that would not last, and returns the bytes that the element then holds.
  template <typename Part>
  std::size_t KeepViews(Part& part) {
    if constexpr (std::is_same_v<Part, std::string_view>) {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(part.data()) -
                                    reinterpret_cast<std::uintptr_t>(lasting_.data());
      if (offset < lasting_.size()) [[likely]]
        return 0;
      part = emitter_.Keep(part);
      return part.size();
    } else if constexpr (kIsA<Part, KV>) {
      return KeepViews(part.key) + KeepViews(part.value);
    } else {
      return HeapBytes(part);
    }
  }

  exec::Emitter& emitter_;
  T* items_;
  std::string_view lasting_;
};

}  // namespace joist
