#pragma once

// What the runner can tell about an element of any type: its size, and how to show it to a person.

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "joist/model/iterable.h"
#include "joist/model/row.h"
#include "joist/model/struct_schema.h"

namespace joist {

std::size_t HeapBytes(const Row& row);

// Roughly the memory that a value holds besides its own size. A type of the user's may tell it
// with `std::size_t ByteSize() const`.
template <typename T>
std::size_t HeapBytes(const T& value) {
  if constexpr (requires { value.ByteSize(); }) {
    return value.ByteSize();
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    return 0;
  } else if constexpr (StringLike<T>) {
    return value.size();
  } else if constexpr (kIsA<T, KV>) {
    return HeapBytes(value.key) + HeapBytes(value.value);
  } else if constexpr (kIsA<T, std::optional>) {
    return value ? HeapBytes(*value) : 0;
  } else if constexpr (kIsA<T, Iterable>) {
    return value.encoded().bytes.size();
  } else if constexpr (kIsA<T, std::tuple> || kIsA<T, std::pair>) {
    return std::apply([](const auto&... parts) { return (HeapBytes(parts) + ...); }, value);
  } else if constexpr (HasSchema<T>) {
    std::size_t bytes = 0;
    ForEachField(value, [&](std::string_view, const auto& field) { bytes += HeapBytes(field); });
    return bytes;
  } else if constexpr (requires { value.begin(), value.size(); }) {
    using Item = T::value_type;
    std::size_t bytes = value.size() * sizeof(Item);
    if constexpr (!std::is_trivially_copyable_v<Item>) {
      for (const Item& item : value) bytes += HeapBytes(item);
    }
    return bytes;
  } else {
    return 16 << 10;  // It could be anything, so only a few share a batch.
  }
}

// Builds one short line of text. What does not fit is left out.
class Description {
 public:
  template <typename T>
  void Add(const T& value) {
    if constexpr (std::same_as<T, bool>) {
      Text(value ? "true" : "false");
    } else if constexpr (std::integral<T>) {
      Text(std::to_string(value));
    } else if constexpr (std::is_enum_v<T>) {
      Add(std::to_underlying(value));
    } else if constexpr (std::floating_point<T>) {
      Number(value);
    } else if constexpr (StringLike<T>) {
      Quoted(value);
    } else if constexpr (std::same_as<T, Timestamp>) {
      Text(ToString(value));
    } else if constexpr (kIsA<T, KV>) {
      Add(std::tie(value.key, value.value));
    } else if constexpr (kIsA<T, std::optional>) {
      value ? Add(*value) : Text("null");
    } else if constexpr (kIsA<T, std::tuple> || kIsA<T, std::pair>) {
      Open("(");
      std::apply([&](const auto&... parts) { ((Item(), Add(parts)), ...); }, value);
      Close(")");
    } else if constexpr (HasSchema<T>) {
      Open("{");
      ForEachField(value,
                   [&](std::string_view name, const auto& field) { Item(name), Add(field); });
      Close("}");
    } else if constexpr (requires { value.begin(), value.size(); }) {
      Open("[");
      for (auto it = value.begin(); it != value.end() && !full(); ++it) {
        Item(), Add(static_cast<const T::value_type&>(*it));
      }
      Close("]");
    } else {
      Text("a " + TypeName(typeid(T)));
    }
  }
  void Add(const Row& row);
  void Add(const Value& value);

  std::string Finish() &&;
  static std::string TypeName(const std::type_info& type);

 private:
  bool full() const;
  void Text(std::string_view text);
  void Number(double value);
  void Quoted(std::string_view text);
  void Open(std::string_view bracket);
  void Item(std::string_view name = {});
  void Close(std::string_view bracket);

  std::string text_;
  bool first_item_ = false;
};

template <typename T>
std::string Describe(const T& value) {
  Description description;
  description.Add(value);
  return std::move(description).Finish();
}

}  // namespace joist
