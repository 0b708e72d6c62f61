#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/transforms/core/par_do.h"
#include "joist/transforms/core/reshuffle.h"

namespace joist {

// One empty string, in the global window. Every source starts from it.
PTransform<Pipeline&, PCollection<std::string>> Impulse();

// The given elements. Rows take the schema of the first.
template <typename T>
auto Create(std::vector<T> elements) {
  auto shared = std::make_shared<const std::vector<T>>(std::move(elements));
  return Composite("Create", [shared](Pipeline& pipeline) {
    const auto emit = [shared](const std::string&, Output<T>& out) {
      for (const T& element : *shared) out(element);
    };
    PCollection<T> created = internal::ApplyDoFn(pipeline | Impulse(), emit);
    if constexpr (std::is_same_v<T, Row>) {
      if (!shared->empty()) created.WithSchema(shared->front().schema());
    }
    if constexpr (Codable<T>) {
      if (shared->size() > 1) return created | Reshuffle();
    }
    return created;
  });
}

template <typename T>
auto Create(std::initializer_list<T> elements) {
  using Element = std::conditional_t<std::is_same_v<T, const char*>, std::string, T>;
  return Create(std::vector<Element>(elements.begin(), elements.end()));
}

}  // namespace joist
