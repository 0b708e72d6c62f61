#include "joist/expr/types.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

namespace joist::expr {
namespace {

constexpr std::string_view kNo = "<none>";
constexpr std::string_view kMixed = "<mixed>";
constexpr std::string_view kTuple = "<tuple>";
constexpr std::string_view kRecord = "<dict>";

FieldType Marked(FieldType type, std::string_view mark) {
  type.logical = mark;
  return type;
}

Schema UnifyFields(Schema a, Schema b) {
  std::vector<Field> fields;
  for (const Field& field : a.fields()) {
    const std::size_t i = fields.size();
    const auto other = i < b.size() && b[i].name == field.name ? i : b.Find(field.name);
    fields.push_back(
        {field.name, other ? Unify(field.type, b[*other].type) : field.type.Nullable()});
  }
  for (const Field& field : b.fields()) {
    if (!a.Find(field.name)) fields.push_back({field.name, field.type.Nullable()});
  }
  return Schema(std::move(fields));
}

FieldType UnifyPresent(const FieldType& a, const FieldType& b) {
  if (a == b || b.logical == kNo) return a;
  if (a.logical == kNo) return b;
  if (IsMixed(a) || IsMixed(b)) return MixedType();
  if ((IsLogical(a) || IsLogical(b)) && a.logical != b.logical) return MixedType();
  const auto [low, high] = std::minmax({KindOf(a), KindOf(b)});
  if (low == Datum::kInt && high == Datum::kFloat) return ScalarType(high);
  if (low != high) return MixedType();
  if (low == Datum::kTuple && a.children.size() != b.children.size()) {
    return Marked(FieldType::ArrayOf(Unify(a.children[0], b.children[0])), kTuple);
  }
  if (low == Datum::kDict && a.kind != b.kind) {
    return FieldType::MapOf(Unify(ItemType(a), ItemType(b)), Unify(ValueType(a), ValueType(b)));
  }
  FieldType both = a.kind > b.kind ? a : b;
  for (std::size_t i = 0; i < both.children.size(); ++i) {
    both.children[i] = Unify(a.children[i], b.children[i]);
  }
  both.schema = UnifyFields(a.schema, b.schema);
  return both;
}

}  // namespace

FieldType NoType() { return Marked({}, kNo); }

FieldType MixedType() { return Marked({}, kMixed).Nullable(); }

FieldType TupleType(std::span<const FieldType> items) {
  FieldType tuple = Marked(FieldType::ArrayOf(NoType()), kTuple);
  for (const FieldType& item : items) {
    tuple.children[0] = Unify(tuple.children[0], item);
    tuple.children.push_back(item);
  }
  return tuple;
}

FieldType RecordType(Schema fields) { return Marked(FieldType::RowOf(fields), kRecord); }

FieldType ScalarType(Datum::Kind kind) {
  constexpr std::array kKinds = {FieldType::kBool, FieldType::kInt64, FieldType::kDouble,
                                 FieldType::kString, FieldType::kBytes};
  return kind == Datum::kNone ? NoType().Nullable() : FieldType{kKinds.at(kind - Datum::kBool)};
}

bool IsMixed(const FieldType& type) { return type.logical == kMixed; }

bool IsLogical(const FieldType& type) {
  return !type.logical.empty() && !type.logical.starts_with('<') && type.logical != "json";
}

Datum::Kind KindOf(const FieldType& type) {
  switch (type.kind) {
    case FieldType::kBool:
      return Datum::kBool;
    case FieldType::kFloat:
    case FieldType::kDouble:
      return Datum::kFloat;
    case FieldType::kString:
      return type.logical == kNo ? Datum::kNone : IsMixed(type) ? Datum::kUndefined : Datum::kStr;
    case FieldType::kBytes:
      return Datum::kBytes;
    case FieldType::kArray:
      return type.logical == kTuple ? Datum::kTuple : Datum::kList;
    case FieldType::kMap:
      return Datum::kDict;
    case FieldType::kRow:
      return type.logical == kRecord ? Datum::kDict : Datum::kRow;
    default:
      return Datum::kInt;
  }
}

std::size_t Weight(const FieldType& type) {
  std::size_t weight = 1;
  for (const FieldType& child : type.children) weight += Weight(child);
  for (const Field& field : type.schema.fields()) weight += Weight(field.type);
  return weight;
}

FieldType Unify(const FieldType& a, const FieldType& b) {
  FieldType both = UnifyPresent(a, b);
  both.nullable = both.nullable || a.nullable || b.nullable;
  return both;
}

FieldType ItemType(const FieldType& type) {
  if (!type.children.empty()) return type.children[0];
  const Datum::Kind kind = KindOf(type);
  if (kind == Datum::kStr || kind == Datum::kDict) return ScalarType(Datum::kStr);
  if (kind == Datum::kBytes) return ScalarType(Datum::kInt);
  return kind == Datum::kNone ? NoType() : MixedType();
}

FieldType ValueType(const FieldType& type) {
  if (type.kind == FieldType::kMap) return type.children[1];
  FieldType all = IsMixed(type) ? type : NoType();
  for (const Field& field : type.schema.fields()) all = Unify(all, field.type);
  return all;
}

FieldType TypeOf(Datum value) {
  if (value.kind <= Datum::kBytes) return ScalarType(value.kind);
  if (value.is_sequence()) {
    FieldType item = NoType();
    for (const Datum each : value.items()) item = Unify(item, TypeOf(each));
    return FieldType::ArrayOf(item);
  }
  std::vector<Field> fields;
  for (std::size_t i = 0; i < value.size; i += 2) {
    fields.push_back({std::string(value.items()[i].text()), TypeOf(value.items()[i + 1])});
  }
  return FieldType::RowOf(Schema(std::move(fields)));
}

std::optional<FieldType> StoredType(const FieldType& type) {
  if (IsMixed(type)) return std::nullopt;
  FieldType stored = type;
  if (stored.logical == kNo) stored.nullable = true;
  if (stored.logical == kTuple) stored.children.resize(1);
  if (stored.logical.starts_with('<')) stored.logical.clear();
  std::vector<Field> fields(type.schema.fields().begin(), type.schema.fields().end());
  const auto store = [](FieldType& inner) {
    const std::optional<FieldType> result = StoredType(inner);
    if (result) inner = *result;
    return result.has_value();
  };
  if (!std::ranges::all_of(stored.children, store)) return std::nullopt;
  if (!std::ranges::all_of(fields, store, &Field::type)) return std::nullopt;
  stored.schema = Schema(std::move(fields));
  return stored;
}

}  // namespace joist::expr
