#pragma once

// One line gives a struct a schema, Beam's row coder, and conversions to and from Row:
//
//   struct Sale { std::string user; std::optional<double> price; };
//   JOIST_SCHEMA(Sale, user, price);
//
// It goes in the struct's own namespace and must list every field.

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/model/coder.h"
#include "joist/model/row.h"
#include "joist/model/row_header.h"
#include "joist/model/schema.h"

// The structured binding makes a field that is left out a compile error, not lost data.
#define JOIST_SCHEMA(Type, ...)                                          \
  [[maybe_unused]] constexpr auto JoistFields(const Type* joist_value) { \
    if (joist_value != nullptr) {                                        \
      [[maybe_unused]] const auto& [__VA_ARGS__] = *joist_value;         \
    }                                                                    \
    return std::tuple{JOIST_SCAN64(JOIST_MEMBERS(Type, __VA_ARGS__))};   \
  }                                                                      \
  static_assert(true)

// The preprocessor does not recurse, so each scan expands one more field.
#define JOIST_MEMBERS(Type, field, ...) \
  ::joist::internal::Member{            \
      #field, &Type::field} __VA_OPT__(, JOIST_MEMBERS_AGAIN JOIST_PARENS(Type, __VA_ARGS__))
#define JOIST_MEMBERS_AGAIN() JOIST_MEMBERS
#define JOIST_PARENS ()
#define JOIST_SCAN64(...) JOIST_SCAN16(JOIST_SCAN16(JOIST_SCAN16(JOIST_SCAN16(__VA_ARGS__))))
#define JOIST_SCAN16(...) JOIST_SCAN4(JOIST_SCAN4(JOIST_SCAN4(JOIST_SCAN4(__VA_ARGS__))))
#define JOIST_SCAN4(...) JOIST_SCAN(JOIST_SCAN(JOIST_SCAN(JOIST_SCAN(__VA_ARGS__))))
#define JOIST_SCAN(...) __VA_ARGS__

namespace joist {

template <typename T>
concept HasSchema = requires(const T* value) { JoistFields(value); };

template <HasSchema T>
Schema SchemaOf();
template <HasSchema T>
void ToRow(const T& value, Row& row);
template <HasSchema T>
void FromRow(const Row& row, T& value);

namespace internal {

template <typename Struct, typename T>
struct Member {
  std::string_view name;
  T Struct::* pointer;
};

template <typename T>
inline constexpr auto kMembers = JoistFields(static_cast<const T*>(nullptr));

[[noreturn]] void ThrowOutOfRange(std::int64_t value);
// Rethrows the Error being handled, naming the field.
[[noreturn]] void RethrowForField(std::string_view name);

}  // namespace internal

// Calls `visit(name, field)` for each field, in order.
template <typename T, typename Visit>
  requires HasSchema<std::remove_const_t<T>>
constexpr void ForEachField(T& value, Visit&& visit) {
  std::apply([&](const auto&... member) { (visit(member.name, value.*member.pointer), ...); },
             internal::kMembers<std::remove_const_t<T>>);
}

template <typename T>
FieldType FieldTypeOf() {
  if constexpr (std::same_as<T, bool>) {
    return {.kind = FieldType::kBool};
  } else if constexpr (std::signed_integral<T> && sizeof(T) <= 4) {
    return {.kind = sizeof(T) == 1   ? FieldType::kByte
                    : sizeof(T) == 2 ? FieldType::kInt16
                                     : FieldType::kInt32};
  } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
    return {.kind = FieldType::kInt64};
  } else if constexpr (std::floating_point<T>) {
    return {.kind = sizeof(T) == 4 ? FieldType::kFloat : FieldType::kDouble};
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, Bytes>) {
    return {.kind = std::same_as<T, Bytes> ? FieldType::kBytes : FieldType::kString};
  } else if constexpr (std::same_as<T, Timestamp>) {
    return {.kind = FieldType::kInt64, .logical = std::string(kTimestampMillis)};
  } else if constexpr (kIsA<T, std::optional>) {
    return FieldTypeOf<typename T::value_type>().Nullable();
  } else if constexpr (kIsA<T, std::vector>) {
    return FieldType::ArrayOf(FieldTypeOf<typename T::value_type>());
  } else if constexpr (OrderedMap<T>) {
    return FieldType::MapOf(FieldTypeOf<typename T::key_type>(),
                            FieldTypeOf<typename T::mapped_type>());
  } else {
    static_assert(HasSchema<T>, "this type cannot be a field of a schema: give it JOIST_SCHEMA");
    return FieldType::RowOf(SchemaOf<T>());
  }
}

template <HasSchema T>
Schema SchemaOf() {
  static const Schema schema = [] {
    std::vector<Field> fields;
    const T sample{};
    ForEachField(sample, [&]<typename F>(std::string_view name, const F&) {
      fields.push_back({std::string(name), FieldTypeOf<F>()});
    });
    return Schema(std::move(fields));
  }();
  return schema;
}

template <typename T>
void ToValue(const T& field, Value& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    value = field;
  } else if constexpr (std::is_enum_v<T>) {
    value = std::to_underlying(field);
  } else if constexpr (StringLike<T>) {
    value.Mutable<std::string>() = field;
  } else if constexpr (std::same_as<T, Timestamp>) {
    value = field.millis;
  } else if constexpr (kIsA<T, std::optional>) {
    if (field) return ToValue(*field, value);
    value = Value();
  } else if constexpr (kIsA<T, std::vector>) {
    auto& list = value.Mutable<Value::List>();
    list.resize(field.size());
    for (std::size_t i = 0; i < list.size(); ++i)
      ToValue<typename T::value_type>(field[i], list[i]);
  } else if constexpr (OrderedMap<T>) {
    auto& map = value.Mutable<Value::Map>();
    map.clear();
    for (const auto& [key, item] : field) {
      ToValue(key, map.emplace_back().first);
      ToValue(item, map.back().second);
    }
  } else {
    ToRow(field, value.Mutable<Row>());
  }
}

// Throws Error when the value is of another kind, or does not fit.
template <typename T>
void FromValue(const Value& value, T& field) {
  if constexpr (std::same_as<T, bool>) {
    field = value.AsBool();
  } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
    field = static_cast<T>(value.AsInt());
    if (static_cast<std::int64_t>(field) != value.AsInt()) internal::ThrowOutOfRange(value.AsInt());
  } else if constexpr (std::floating_point<T>) {
    const auto* whole = std::get_if<std::int64_t>(&value.variant());
    field = whole != nullptr ? static_cast<T>(*whole) : static_cast<T>(value.AsDouble());
  } else if constexpr (StringLike<T>) {
    field.assign(value.AsString());
  } else if constexpr (std::same_as<T, Timestamp>) {
    field.millis = value.AsInt();
  } else if constexpr (kIsA<T, std::optional>) {
    if (value.is_null()) return field.reset();
    FromValue(value, field ? *field : field.emplace());
  } else if constexpr (kIsA<T, std::vector>) {
    field.clear();
    for (const Value& held : value.AsList()) {
      typename T::value_type item{};
      FromValue(held, item);
      field.push_back(std::move(item));
    }
  } else if constexpr (OrderedMap<T>) {
    field.clear();
    for (const auto& [held_key, held] : value.AsMap()) {
      typename T::key_type key{};
      FromValue(held_key, key);
      FromValue(held, field[std::move(key)]);
    }
  } else {
    FromRow(value.AsRow(), field);
  }
}

template <HasSchema T>
void ToRow(const T& value, Row& row) {
  row.Reuse(SchemaOf<T>());
  std::size_t index = 0;
  ForEachField(value, [&](std::string_view, const auto& field) { ToValue(field, row[index++]); });
}

// Binds by name. The row may have more fields, and may lack optional ones. Throws Error.
template <HasSchema T>
void FromRow(const Row& row, T& value) {
  const bool in_order = row.schema() == SchemaOf<T>();
  std::size_t index = 0;
  ForEachField(value, [&]<typename F>(std::string_view name, F& field) {
    if constexpr (kIsA<F, std::optional>) {
      if (!in_order && !row.schema().Find(name)) return field.reset();
    }
    const Value& held = in_order ? row[index++] : row[name];
    try {
      FromValue(held, field);
    } catch (...) {
      internal::RethrowForField(name);
    }
  });
}

template <HasSchema T>
Row ToRow(const T& value) {
  Row row;
  ToRow(value, row);
  return row;
}

template <HasSchema T>
T FromRow(const Row& row) {
  T value{};
  FromRow(row, value);
  return value;
}

template <HasSchema T>
struct Coder<T> {
  static constexpr std::size_t kFields = std::tuple_size_v<decltype(internal::kMembers<T>)>;

  static void Encode(const T& value, ByteWriter& out) {
    std::array<bool, kFields> nulls{};
    std::size_t index = 0;
    ForEachField(value, [&]<typename F>(std::string_view, const F& field) {
      if constexpr (kIsA<F, std::optional>) nulls[index] = !field;
      ++index;
    });
    RowHeader::Write(kFields, [&](std::size_t i) { return nulls[i]; }, out);
    ForEachField(value, [&]<typename F>(std::string_view, const F& field) {
      if constexpr (!kIsA<F, std::optional>) {
        Coder<F>::Encode(field, out);
      } else if (field) {
        Coder<typename F::value_type>::Encode(*field, out);
      }
    });
  }

  static void Decode(ByteReader& in, T& value) {
    const RowHeader header(in, kFields);
    std::size_t index = 0;
    ForEachField(value, [&]<typename F>(std::string_view, F& field) {
      if (header.IsNull(index++)) {
        field = F();
      } else if constexpr (kIsA<F, std::optional>) {
        Coder<typename F::value_type>::Decode(in, field ? *field : field.emplace());
      } else {
        Coder<F>::Decode(in, field);
      }
    });
  }
};

}  // namespace joist
