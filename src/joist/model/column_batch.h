#pragma once

// Rows taken apart into columns of views, which fused row steps pass to each other within a stage.
// No collection has such elements: they are never encoded, and never outlive a call.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "joist/model/row.h"

namespace joist {

// A value that owns nothing. Its kinds are Python's types, since expressions compute with it too.
struct Datum {
  enum Kind : std::uint32_t {
    kNone,
    kBool,
    kInt,
    kFloat,
    kStr,
    kBytes,
    kList,
    kTuple,
    kDict,       // Its items are keys and values in turn,
    kRow,        // and here names and values.
    kHeld,       // An array, map or row that is still in its Value.
    kUndefined,  // What a template gets for an unknown name, which is its text.
  };

  static Datum Bool(bool value) { return {kBool, 0, {.integer = value ? 1 : 0}}; }
  static Datum Int(std::int64_t value) { return {kInt, 0, {.integer = value}}; }
  static Datum Float(double value) { return {kFloat, 0, {.real = value}}; }
  static Datum Text(std::string_view text, Kind kind = kStr) {
    return {kind, static_cast<std::uint32_t>(text.size()), {.chars = text.data()}};
  }
  static Datum Items(Kind kind, std::span<const Datum> items) {
    return {kind, static_cast<std::uint32_t>(items.size()), {.first = items.data()}};
  }
  static Datum Of(const Value& value, const FieldType& type) {
    const Value::Variant& held = value.variant();
    if (const auto* text = std::get_if<std::string>(&held)) {
      return Text(*text, type.kind == FieldType::kBytes ? kBytes : kStr);
    }
    if (const auto* integer = std::get_if<std::int64_t>(&held)) return Int(*integer);
    if (const auto* real = std::get_if<double>(&held)) return Float(*real);
    if (const auto* flag = std::get_if<bool>(&held)) return Bool(*flag);
    return value.is_null() ? Datum() : Datum{kHeld, 0, {.held = &value}};
  }

  bool is_none() const { return kind == kNone; }
  bool is_integer() const { return kind == kInt || kind == kBool; }
  bool is_number() const { return kind >= kBool && kind <= kFloat; }
  bool is_text() const { return kind == kStr || kind == kBytes; }
  bool is_sequence() const { return kind == kList || kind == kTuple; }

  std::int64_t integer() const { return as.integer; }
  double number() const { return kind == kFloat ? as.real : static_cast<double>(as.integer); }
  std::string_view text() const { return {as.chars, size}; }
  std::span<const Datum> items() const { return {as.first, size}; }

  Kind kind = kNone;
  std::uint32_t size = 0;
  union {
    std::int64_t integer;
    double real;
    const char* chars;
    const Datum* first;
    const Value* held;
  } as{};
};

// Which fields of a schema are read.
using FieldMask = std::vector<bool>;

struct ColumnBatch {
  using Position = std::uint32_t;
  // Small enough for a chain of steps to work in the cache.
  static constexpr std::size_t kCapacity = 1024;

  // 0, 1, 2 and so on.
  static std::span<const Position> FirstRows(std::size_t count);

  // One for each field; null where nothing reads the field.
  std::span<const Datum* const> columns;
  // Where in the columns the rows are, in rising order. Other positions hold nothing.
  std::span<const Position> rows;
};

}  // namespace joist
