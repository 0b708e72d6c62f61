#pragma once

#include "joist/model/iterable.h"
#include "joist/model/pipeline.h"

namespace joist {
namespace internal {

Collection* AddGroupByKey(const Collection& input, const ElementType& output);

}  // namespace internal

// Gathers the values of each key in each window, in no particular order. Keys are equal when they
// encode alike. A group's timestamp is the last instant of its window.
inline auto GroupByKey() {
  return Composite("GroupByKey", []<typename T>(const PCollection<T>& input) {
    static_assert(kIsA<T, KV>, "GroupByKey needs KV elements: see WithKeys");
    static_assert(Codable<T>, "GroupByKey needs coders for keys and values: see JOIST_SCHEMA");
    using Group = KV<Owned<typename T::Key>, Iterable<Owned<typename T::Value>>>;
    return PCollection<Group>(
        internal::AddGroupByKey(*input.collection(), ElementType::Of<Group>()));
  });
}

}  // namespace joist
