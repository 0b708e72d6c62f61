#pragma once

#include <utility>

#include "joist/model/pipeline.h"
#include "joist/model/windowing.h"
#include "joist/transforms/core/map.h"

namespace joist {
namespace internal {

Collection* AddWindowInto(const Collection& input, Windowing windowing);

}  // namespace internal

// Puts each element in windows by its timestamp, and sets how later groupings fire. A bounded
// collection is all there at once, so it gives one pane for each window, whatever the trigger.
inline auto WindowInto(WindowFn fn, Triggering triggering = {}) {
  return Composite("WindowInto", [windowing = Windowing{fn, std::move(triggering)}]<typename T>(
                                     const PCollection<T>& input) {
    return PCollection<T>(internal::AddWindowInto(*input.collection(), windowing));
  });
}

// Gives each element the Timestamp that `f` returns for it. In a stream, one that falls behind the
// watermark makes the element late.
template <typename F>
auto WithTimestamps(F f) {
  return Composite("WithTimestamps", [f = std::move(f)]<typename T>(const PCollection<T>& input) {
    auto fn = [f = f](T&& element, Output<T>& out, Context& context) mutable {
      const Timestamp time = internal::CallWithContext(f, context, std::as_const(element));
      out.At(time, std::move(element));
    };
    return internal::KeepSchema(internal::ApplyDoFn(input, fn), input);
  });
}

}  // namespace joist
