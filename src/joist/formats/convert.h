#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "joist/base/rejection.h"
#include "joist/model/row.h"

namespace joist::formats {

inline bool IsInteger(FieldType::Kind kind) {
  return kind >= FieldType::kByte && kind <= FieldType::kInt64;
}
inline bool IsFloating(FieldType::Kind kind) {
  return kind == FieldType::kFloat || kind == FieldType::kDouble;
}
inline bool IsStringOrBytes(FieldType::Kind kind) {
  return kind == FieldType::kString || kind == FieldType::kBytes;
}
inline bool IsNested(FieldType::Kind kind) { return kind >= FieldType::kArray; }

inline bool Fits(std::int64_t value, FieldType::Kind kind) {
  return kind == FieldType::kInt64 ||
         (kind == FieldType::kInt32 && std::in_range<std::int32_t>(value)) ||
         (kind == FieldType::kInt16 && std::in_range<std::int16_t>(value)) ||
         (kind == FieldType::kByte && std::in_range<std::int8_t>(value));
}

// The integer that a float surely stands for: a whole number small enough to have no neighbour
// that rounds to it.
std::optional<std::int64_t> ExactInteger(double value);

// The float that text spells, unless that is an integer which no double holds exactly.
std::optional<double> ParseDouble(std::string_view text);

// Reads a value that is not a string from text, as AppendText writes it. Empty text is null.
OrRejection<void> ParseText(std::string_view text, const Field& field, Value& value);

// Changes a value to the type of a field where that loses nothing, and else rejects it. With
// `lossy`, the fields of nested rows that have no place are dropped.
OrRejection<void> Convert(Value& value, const FieldType& from, const Field& to, bool lossy = false);

// The rejection of a value, shown as text, that does not fit its field.
std::unexpected<Rejection> RejectValue(std::string_view shown, const Field& field);

// For writers: throws Error when a field holds a null or an integer that its type rules out.
[[noreturn]] void ThrowMisfit(const Value& value, std::string_view field);

// For writers: throws Error unless a row has the schema that the file was begun with.
void CheckSchema(const Row& row, Schema schema);

}  // namespace joist::formats
