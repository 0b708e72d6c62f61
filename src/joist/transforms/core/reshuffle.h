#pragma once

#include "joist/model/pipeline.h"

namespace joist {

struct ReshuffleOptions {
  // An element of 256 KB or more is always a bundle of its own; this makes every element one.
  bool bundle_per_element = false;
};

// Stores the elements and hands them to all threads, roughly in order. Put it after a step that
// makes much work from one element. A retry of a later step sees the same elements again.
inline auto Reshuffle(ReshuffleOptions options = {}) {
  return Composite("Reshuffle", [options]<typename T>(const PCollection<T>& input) {
    static_assert(Codable<T>, "Reshuffle needs elements that have a coder: see JOIST_SCHEMA");
    const Step& step = input.pipeline().AddStep({.kind = Step::kReshuffle,
                                                 .inputs = {input.collection()},
                                                 .bundle_per_element = options.bundle_per_element},
                                                {input.collection()->type});
    return PCollection<T>(step.outputs[0]).WithSchema(input.collection()->schema);
  });
}

}  // namespace joist
