#include "joist/expr/values.h"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/expr/types.h"
#include "joist/expr/unicode.h"

namespace joist::expr {
namespace {

Datum ExpandValue(const Value& value, const FieldType& type, Arena& arena) {
  return Expand(Datum::Of(value, type), type, arena);
}

bool IsWhole(double value) { return std::abs(value) < 0x1p63 && std::trunc(value) == value; }

bool FitsInteger(std::int64_t value, FieldType::Kind kind) {
  return kind == FieldType::kInt64 ||
         (kind == FieldType::kInt32 && std::in_range<std::int32_t>(value)) ||
         (kind == FieldType::kInt16 && std::in_range<std::int16_t>(value)) ||
         (kind == FieldType::kByte && std::in_range<std::int8_t>(value));
}

// Lists may share their items, so a small Datum can stand for a huge Value.
class Storer {
 public:
  void Put(Datum value, const FieldType& type, Value& out) {
    if (!TryPut(value, type, out)) {
      const std::string shown = Repr(value);
      Raise("TypeError",
            Formatted("{} does not fit the type {}", FirstCharacters(shown, 100), type.ToString()));
    }
  }

 private:
  bool TryPut(Datum value, const FieldType& type, Value& out) {
    if (value.kind == Datum::kHeld) return out = *value.as.held, true;
    if (value.is_none()) return out.Mutable<std::monostate>(), type.nullable;
    const Datum::Kind wanted = KindOf(type);
    if (wanted == Datum::kFloat && value.is_number()) {
      out.Mutable<double>() = value.number();
      return value.kind == Datum::kFloat ||
             Compare(Op::kEqual, value, Datum::Float(value.number()));
    }
    if (wanted == Datum::kInt && value.is_integer()) {
      out.Mutable<std::int64_t>() = value.integer();
      return FitsInteger(value.integer(), type.kind);
    }
    if (value.kind == Datum::kBool) out.Mutable<bool>() = value.integer() != 0;
    if (value.is_text()) out.Mutable<std::string>().assign(value.text());
    if (value.kind <= Datum::kBytes) return value.kind == wanted;

    const std::span<const Datum> items = value.items();
    bytes_ += std::max(items.size(), type.schema.size()) * sizeof(Datum);
    for (const Datum item : items) bytes_ += item.is_text() ? item.size : 0;
    Arena::CheckSize(bytes_);
    if (value.is_sequence()) return type.kind == FieldType::kArray && PutList(items, type, out);
    if (type.kind == FieldType::kMap) return PutMap(items, type, out);
    return type.kind == FieldType::kRow && PutRow(items, type.schema, out.Mutable<Row>());
  }

  bool PutList(std::span<const Datum> items, const FieldType& type, Value& out) {
    auto& list = out.Mutable<Value::List>();
    list.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) Put(items[i], type.children[0], list[i]);
    return true;
  }

  bool PutMap(std::span<const Datum> items, const FieldType& type, Value& out) {
    auto& map = out.Mutable<Value::Map>();
    map.resize(items.size() / 2);
    for (std::size_t i = 0; i < map.size(); ++i) {
      Put(items[2 * i], type.children[0], map[i].first);
      Put(items[2 * i + 1], type.children[1], map[i].second);
    }
    return true;
  }

  bool PutRow(std::span<const Datum> items, Schema schema, Row& row) {
    row.Reuse(schema);
    std::size_t placed = 0;
    for (std::size_t i = 0; i < schema.size(); ++i) {
      // The fields are mostly in the same order.
      const Datum* found =
          Lookup(Datum::Items(Datum::kRow, items.subspan(2 * placed)), Datum::Text(schema[i].name));
      if (found == nullptr) {
        found = Lookup(Datum::Items(Datum::kRow, items), Datum::Text(schema[i].name));
      }
      if (found == nullptr && !schema[i].type.nullable) return false;
      Put(found != nullptr ? *found : Datum(), schema[i].type, row[i]);
      placed += found != nullptr ? 1 : 0;
    }
    return 2 * placed == items.size();
  }

  std::size_t bytes_ = 0;
};

Datum DecodeAtDepth(ByteReader& in, Arena& arena, int depth) {
  Datum value{static_cast<Datum::Kind>(in.Byte())};
  if (value.is_none()) return value;
  if (value.is_text()) return Datum::Text(in.Sized(), value.kind);
  if (value.kind == Datum::kFloat) {
    return Datum::Float(std::bit_cast<double>(in.BigEndian<std::uint64_t>()));
  }
  const std::uint64_t number = in.Varint();
  value.as.integer = static_cast<std::int64_t>(number);
  if (value.is_integer()) return value;
  if (value.kind > Datum::kRow || number > in.rest().size() || depth == Descent::kDeepest ||
      (!value.is_sequence() && number % 2 != 0)) {
    ByteReader::ThrowDamaged();
  }
  const std::span<Datum> items = arena.Items(number);
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = DecodeAtDepth(in, arena, depth + 1);
    const bool is_name = value.kind == Datum::kRow && i % 2 == 0;
    if (is_name && !items[i].is_text()) ByteReader::ThrowDamaged();
  }
  return Datum::Items(value.kind, items);
}

}  // namespace

Datum Expand(Datum value, const FieldType& type, Arena& arena) {
  if (value.kind != Datum::kHeld) return value;
  const Value& held = *value.as.held;
  if (type.kind == FieldType::kArray) {
    const std::span<Datum> items = arena.Items(held.AsList().size());
    for (std::size_t i = 0; const Value& item : held.AsList()) {
      items[i++] = ExpandValue(item, type.children[0], arena);
    }
    return Datum::Items(Datum::kList, items);
  }
  if (type.kind != FieldType::kMap) return Expand(held.AsRow(), arena);
  const std::span<Datum> items = arena.Items(2 * held.AsMap().size());
  for (std::size_t i = 0; const auto& [key, item] : held.AsMap()) {
    items[i++] = ExpandValue(key, type.children[0], arena);
    items[i++] = ExpandValue(item, type.children[1], arena);
  }
  return Datum::Items(Datum::kDict, items);
}

Datum Expand(const Row& row, Arena& arena) {
  const std::span<Datum> items = arena.Items(2 * row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    items[2 * i] = Datum::Text(row.schema()[i].name);
    items[2 * i + 1] = ExpandValue(row[i], row.schema()[i].type, arena);
  }
  return Datum::Items(Datum::kRow, items);
}

Datum FromYaml(const YamlNode& node, Arena& arena) {
  switch (node.kind()) {
    case YamlNode::kNull:
      return {};
    case YamlNode::kBool:
      return Datum::Bool(node.AsBool());
    case YamlNode::kInt:
      return Datum::Int(node.AsInt());
    case YamlNode::kFloat:
      return Datum::Float(node.AsDouble());
    case YamlNode::kString:
      return Datum::Text(node.AsString());
    case YamlNode::kList: {
      const std::span<Datum> items = arena.Items(node.items().size());
      for (std::size_t i = 0; i < items.size(); ++i) items[i] = FromYaml(node.items()[i], arena);
      return Datum::Items(Datum::kList, items);
    }
    default:
      const std::span<Datum> items = arena.Items(2 * node.entries().size());
      for (std::size_t i = 0; const YamlNode::Entry& entry : node.entries()) {
        items[i++] = Datum::Text(entry.name());
        items[i++] = FromYaml(entry.value, arena);
      }
      return Datum::Items(Datum::kDict, items);
  }
}

void Store(Datum value, const FieldType& type, Value& out) {
  if (value.kind == Datum::kStr && type.kind == FieldType::kString) {
    out.Mutable<std::string>().assign(value.text());
  } else if (value.kind == Datum::kInt && type.kind == FieldType::kInt64) {
    out.Mutable<std::int64_t>() = value.integer();
  } else if (value.kind == Datum::kFloat && type.kind == FieldType::kDouble) {
    out.Mutable<double>() = value.number();
  } else {
    Storer().Put(value, type, out);
  }
}

bool IsStoredAs(Datum value, const FieldType& type) {
  if (value.is_none()) return type.nullable;
  if (value.kind == Datum::kInt) return FitsInteger(value.integer(), type.kind);
  return value.kind <= Datum::kBytes && value.kind == KindOf(type);
}

void EncodeDatum(Datum value, ByteWriter& out) {
  if (out.is_key && value.kind == Datum::kFloat) {
    if (IsWhole(value.number())) {
      value = Datum::Int(static_cast<std::int64_t>(value.number()));
    } else if (std::isnan(value.number())) {
      value = Datum::Float(std::numeric_limits<double>::quiet_NaN());
    }
  }
  out.Byte(static_cast<std::uint8_t>(value.kind));
  if (value.is_integer()) {
    out.Varint(static_cast<std::uint64_t>(value.integer()));
  } else if (value.kind == Datum::kFloat) {
    out.BigEndian(std::bit_cast<std::uint64_t>(value.number()));
  } else if (value.is_text()) {
    out.Sized(value.text());
  } else if (!value.is_none()) {
    out.Varint(value.size);
    for (const Datum item : value.items()) EncodeDatum(item, out);
  }
}

Datum DecodeDatum(ByteReader& in, Arena& arena) { return DecodeAtDepth(in, arena, 0); }

}  // namespace joist::expr
