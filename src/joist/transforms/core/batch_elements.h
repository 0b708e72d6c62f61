#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "joist/transforms/core/par_do.h"

namespace joist {

struct BatchLimits {
  std::size_t elements = 1000;
  std::size_t bytes = 4 << 20;  // A batch ends with the element that reaches this.
};

namespace internal {

template <typename T>
class BatchFn {
 public:
  using Elements = std::vector<Owned<T>>;

  explicit BatchFn(BatchLimits limits) : limits_(limits) {}

  void Process(const T& element, Output<Elements>& out, Context& context) {
    auto batch = std::find_if(open_.begin(), open_.end(), [&](const Open& open) {
      return open.meta.window == context.window();
    });
    if (batch == open_.end()) {
      if (open_.size() == kMostWindows) FinishBundle(out);
      batch = open_.insert(open_.end(), {.meta = context.meta()});
    }
    batch->meta.timestamp = std::min(batch->meta.timestamp, context.timestamp());
    batch->elements.push_back(ToOwned(element));
    batch->bytes += sizeof element + HeapBytes(batch->elements.back());
    if (batch->elements.size() < limits_.elements && batch->bytes < limits_.bytes) return;
    out.In(batch->meta, std::move(batch->elements));
    open_.erase(batch);
  }

  void FinishBundle(Output<Elements>& out) {
    for (Open& batch : std::exchange(open_, {})) out.In(batch.meta, std::move(batch.elements));
  }

 private:
  static constexpr std::size_t kMostWindows = 16;
  struct Open {
    Meta meta;
    Elements elements;
    std::size_t bytes = 0;
  };

  BatchLimits limits_;
  std::vector<Open> open_;
};

}  // namespace internal

// Vectors of elements of one window, for steps that are cheaper in bulk. A batch has the earliest
// timestamp of its elements, and ends with its bundle at the latest.
inline auto BatchElements(BatchLimits limits = {}) {
  return Composite("BatchElements", [limits]<typename T>(const PCollection<T>& input) {
    return internal::ApplyDoFn(input, internal::BatchFn<T>(limits));
  });
}

}  // namespace joist
