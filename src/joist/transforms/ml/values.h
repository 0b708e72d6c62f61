#pragma once

// Reading fields whose type is known only at run time.

#include <cstdint>
#include <variant>

#include "joist/model/row.h"

namespace joist::ml {

inline bool IsList(const Value& value) {
  return std::holds_alternative<Value::List>(value.variant());
}

// The double that a number or a bool stands for.
inline double NumberOf(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value.variant())) {
    return static_cast<double>(*whole);
  }
  if (const auto* flag = std::get_if<bool>(&value.variant())) return *flag ? 1 : 0;
  return value.AsDouble();
}

// The kind within any depth of lists.
inline FieldType::Kind LeafKind(const FieldType& type) {
  return type.kind == FieldType::kArray ? LeafKind(type.children[0]) : type.kind;
}

// Calls `visit` for each value within any depth of lists.
template <typename Visit>
void ForEachLeaf(const Value& value, const Visit& visit) {
  if (!IsList(value)) return visit(value);
  for (const Value& item : value.AsList()) ForEachLeaf(item, visit);
}

}  // namespace joist::ml
