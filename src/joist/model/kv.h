#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace joist {

// An element with a key.
template <typename K, typename V>
struct KV {
  using Key = K;
  using Value = V;

  auto operator<=>(const KV&) const = default;

  K key{};
  V value{};
};

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Args>
inline constexpr bool kIsA<Template<Args...>, Template> = true;

namespace internal {
template <typename T>
struct OwnedType {
  using Type = T;
};
template <>
struct OwnedType<std::string_view> {
  using Type = std::string;
};
template <typename K, typename V>
struct OwnedType<KV<K, V>> {
  using Type = KV<typename OwnedType<K>::Type, typename OwnedType<V>::Type>;
};
}  // namespace internal

// T with std::string in place of std::string_view: what a step keeps of an element. The two
// encode alike.
template <typename T>
using Owned = internal::OwnedType<T>::Type;

template <typename T>
Owned<T> ToOwned(const T& value) {
  if constexpr (kIsA<T, KV>) {
    return {ToOwned(value.key), ToOwned(value.value)};
  } else {
    return Owned<T>(value);
  }
}

}  // namespace joist
