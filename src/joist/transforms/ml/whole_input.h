#pragma once

// For steps that sum up all of their input.

#include <string>
#include <utility>

#include "joist/transforms/core/create.h"
#include "joist/transforms/core/window_into.h"

namespace joist::ml {

// The rows in one window. Throws UsageError when they have no end.
template <typename T>
PCollection<T> AllAtOnce(const PCollection<T>& rows, const std::string& purpose) {
  if (!rows.bounded()) throw UsageError(purpose + " needs all rows, and these have no end");
  return rows.windowing() == Windowing() ? rows : rows | WindowInto(GlobalWindows());
}

// Calls `fn(all, out)` once, with all the elements, even if there are none.
template <typename Out, typename T, typename Fn>
PCollection<Out> WithAll(const PCollection<T>& input, std::string_view name, Fn fn) {
  const auto call = [fn = std::move(fn)](const std::string&, const Iterable<T>& all,
                                         Output<Out>& out) { fn(all, out); };
  return input.pipeline() | Impulse() | ParDo(call, AsIterable(input)).Named(name);
}

}  // namespace joist::ml
