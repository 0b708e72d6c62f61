#pragma once

// A side input gives a step all of another collection, in the window that matches its element's.

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "joist/model/pipeline.h"

namespace joist {

// A collection as a side input. The step's function takes it as a const V&.
template <typename V>
struct View {
  SideInput side;
};

namespace internal {

template <typename T, typename Build>
auto MakeView(const PCollection<T>& input, const Build& build) {
  static_assert(Codable<T>, "a side input's elements need a coder: see JOIST_SCHEMA");
  using V = std::invoke_result_t<Build, Iterable<Owned<T>>>;
  return View<V>{{input.collection(), [=](const EncodedValues& values) {
                    return std::make_shared<const V>(build(Iterable<Owned<T>>(values)));
                  }}};
}

[[noreturn]] void ThrowNotSingleton(std::size_t count);
[[noreturn]] void ThrowRepeatedKey(const std::string& key);

}  // namespace internal

// May be larger than memory.
template <typename T>
View<Iterable<Owned<T>>> AsIterable(const PCollection<T>& input) {
  return internal::MakeView(input, [](Iterable<Owned<T>> values) { return values; });
}

// The one element, or `fallback` if there is none. Of several panes, the latest counts.
template <typename T>
View<Owned<T>> AsSingleton(const PCollection<T>& input,
                           const std::optional<Owned<T>>& fallback = {}) {
  auto view = internal::MakeView(input, [=](const Iterable<Owned<T>>& values) -> Owned<T> {
    if (values.empty() && fallback) return *fallback;
    if (values.size() != 1) internal::ThrowNotSingleton(values.size());
    return *values.begin();
  });
  view.side.latest_pane_only = true;
  return view;
}

// Held in memory, once for all threads. A key may repeat only when a trigger fires again for it:
// then the latest value counts.
template <typename K, typename V>
View<std::unordered_map<Owned<K>, Owned<V>>> AsMap(const PCollection<KV<K, V>>& input) {
  const bool refires = !input.bounded() && input.windowing().triggering != Triggering();
  return internal::MakeView(input, [=](const Iterable<Owned<KV<K, V>>>& entries) {
    std::unordered_map<Owned<K>, Owned<V>> map(entries.size());
    for (const auto& [key, value] : entries) {
      if (!map.insert_or_assign(key, value).second && !refires) {
        internal::ThrowRepeatedKey(Describe(key));
      }
    }
    return map;
  });
}

}  // namespace joist
