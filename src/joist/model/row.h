#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "joist/model/schema.h"

namespace joist {

class Value;

// One value for each field of a schema that is known at run time.
class Row {
 public:
  Row();
  // A row of nulls.
  explicit Row(Schema schema);
  Row(Schema schema, std::vector<Value> values);

  Schema schema() const { return schema_; }
  std::size_t size() const { return schema_.size(); }

  // Gives the row this schema and keeps the buffers of its values, for a reader to overwrite.
  void Reuse(Schema schema);

  Value& operator[](std::size_t index);
  const Value& operator[](std::size_t index) const;
  Value& operator[](std::string_view name) { return (*this)[schema_.IndexOf(name)]; }
  const Value& operator[](std::string_view name) const { return (*this)[schema_.IndexOf(name)]; }

  bool operator==(const Row& other) const;

 private:
  Schema schema_;
  std::vector<Value> values_;
};

// What a field holds. Its FieldType tells integer and float widths, and text from bytes.
// Asking for another kind than the one held throws Error.
class Value {
 public:
  using List = std::vector<Value>;
  using Map = std::vector<std::pair<Value, Value>>;
  using Variant =
      std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Map, Row>;

  Value() = default;
  template <std::integral T>
  Value(T value) : held_(std::conditional_t<std::same_as<T, bool>, bool, std::int64_t>(value)) {}
  Value(double value) : held_(value) {}
  Value(std::string value) : held_(std::move(value)) {}
  Value(std::string_view value) : held_(std::string(value)) {}
  Value(const char* value) : held_(std::string(value)) {}
  Value(List value) : held_(std::move(value)) {}
  Value(Map value) : held_(std::move(value)) {}
  Value(Row value) : held_(std::move(value)) {}

  bool is_null() const { return held_.index() == 0; }
  bool AsBool() const { return Get<bool>("bool"); }
  std::int64_t AsInt() const { return Get<std::int64_t>("integer"); }
  double AsDouble() const { return Get<double>("float"); }
  const std::string& AsString() const { return Get<std::string>("string"); }
  const List& AsList() const { return Get<List>("array"); }
  const Map& AsMap() const { return Get<Map>("map"); }
  const Row& AsRow() const { return Get<Row>("row"); }
  const Variant& variant() const { return held_; }

  // The T that is held, or a new one in place of what was. Assigning through it reuses buffers.
  template <typename T>
  T& Mutable() {
    T* held = std::get_if<T>(&held_);
    return held != nullptr ? *held : held_.emplace<T>();
  }

  bool operator==(const Value& other) const;

 private:
  template <typename T>
  const T& Get(const char* wanted) const {
    const T* held = std::get_if<T>(&held_);
    if (held == nullptr) [[unlikely]]
      ThrowWrongKind(wanted);
    return *held;
  }
  [[noreturn]] void ThrowWrongKind(const char* wanted) const;

  Variant held_;
};

inline Row::Row() = default;
inline Value& Row::operator[](std::size_t index) { return values_[index]; }
inline const Value& Row::operator[](std::size_t index) const { return values_[index]; }
inline void Row::Reuse(Schema schema) {
  schema_ = schema;
  if (values_.size() != schema.size()) values_.resize(schema.size());
}

}  // namespace joist
