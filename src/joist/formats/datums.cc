#include "joist/formats/datums.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "joist/base/error.h"
#include "joist/formats/convert.h"

namespace joist::formats {
namespace {

// A packed value starts with its Datum::Kind or with this, and then a word: a number or a size.
constexpr std::uint8_t kShortInt = 0xFF;

template <typename Word>
void PackHead(std::uint8_t tag, Word word, ByteWriter& out) {
  char* head = out.Extend(1 + sizeof word);
  *head = static_cast<char>(tag);
  std::memcpy(head + 1, &word, sizeof word);
}

template <typename Word>
Word TakeWord(ByteReader& in) {
  Word word;
  std::memcpy(&word, in.Raw(sizeof word).data(), sizeof word);
  return word;
}

Datum::Kind NestedKind(const FieldType& type) {
  if (type.kind == FieldType::kArray) return Datum::kList;
  return type.kind == FieldType::kMap ? Datum::kDict : Datum::kRow;
}

[[gnu::noinline]] void PackNested(Datum value, const FieldType& type, ByteWriter& out) {
  const Parts parts(value, type);
  PackHead(NestedKind(type), static_cast<std::uint32_t>(parts.size()), out);
  for (std::size_t i = 0; i < parts.size(); ++i) Pack(parts[i], parts.type(i), out);
}

[[gnu::noinline]] Datum UnpackNested(ByteReader& in, const FieldType& type, DatumPool& pool) {
  const std::size_t count = TakeWord<std::uint32_t>(in);
  const bool is_row = type.kind == FieldType::kRow;
  if (!IsNested(type.kind) || (is_row ? count != type.schema.size() : count > in.rest().size())) {
    ByteReader::ThrowDamaged();
  }
  const std::span<Datum> items = pool.Items(is_row ? 2 * count : count);
  for (std::size_t i = 0; i < count; ++i) {
    if (is_row) {
      items[2 * i] = Datum::Text(type.schema[i].name);
      items[2 * i + 1] = Unpack(in, type.schema[i].type, pool);
    } else {
      items[i] = Unpack(in, type.children[type.kind == FieldType::kMap ? i % 2 : 0], pool);
    }
  }
  return Datum::Items(NestedKind(type), items);
}

}  // namespace

Datum DatumPool::Keep(std::string_view text) {
  char* copy = static_cast<char*>(memory_.allocate(text.size(), 1));
  std::ranges::copy(text, copy);
  return Datum::Text({copy, text.size()});
}

std::size_t Parts::Count() const {
  if (!IsNested(type_.kind) || (value_.kind != Datum::kHeld && value_.kind != NestedKind(type_))) {
    throw Error("a field of the type " + type_.ToString() + " holds another kind of value");
  }
  if (value_.kind != Datum::kHeld) return value_.size / (value_.kind == Datum::kRow ? 2 : 1);
  const Value& held = *value_.as.held;
  if (type_.kind == FieldType::kArray) return held.AsList().size();
  if (type_.kind == FieldType::kMap) return 2 * held.AsMap().size();
  CheckSchema(held.AsRow(), type_.schema);
  return type_.schema.size();
}

const Value& Parts::Held(std::size_t index) const {
  const Value& held = *value_.as.held;
  if (type_.kind == FieldType::kArray) return held.AsList()[index];
  if (type_.kind == FieldType::kRow) return held.AsRow()[index];
  const auto& [key, value] = held.AsMap()[index / 2];
  return index % 2 == 0 ? key : value;
}

void AssignNested(Datum value, const FieldType& type, Value& out) {
  if (value.kind == Datum::kHeld) {
    out = *value.as.held;
    return;
  }
  const std::span<const Datum> items = value.items();
  if (value.kind == Datum::kRow) {
    Row& row = out.Mutable<Row>();
    row.Reuse(type.schema);
    for (std::size_t i = 0; i < row.size(); ++i) {
      Assign(items[2 * i + 1], type.schema[i].type, row[i]);
    }
  } else if (value.kind == Datum::kDict) {
    auto& map = out.Mutable<Value::Map>();
    map.resize(items.size() / 2);
    for (std::size_t i = 0; i < map.size(); ++i) {
      Assign(items[2 * i], type.children[0], map[i].first);
      Assign(items[2 * i + 1], type.children[1], map[i].second);
    }
  } else {
    auto& list = out.Mutable<Value::List>();
    list.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) Assign(items[i], type.children[0], list[i]);
  }
}

void Assemble(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema, Row& row) {
  row.Reuse(schema);
  const std::span<const Field> fields = schema.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Assign(batch.columns[i][position], fields[i].type, row[i]);
  }
}

void Pack(Datum value, const FieldType& type, ByteWriter& out) {
  if (value.is_text()) {
    PackHead(value.kind, value.size, out);
    out.Raw(value.text());
  } else if (value.kind == Datum::kInt && std::in_range<std::int32_t>(value.integer())) {
    PackHead(kShortInt, static_cast<std::int32_t>(value.integer()), out);
  } else if (value.is_number()) {
    PackHead(value.kind, value.as, out);
  } else if (value.is_none()) {
    out.Byte(Datum::kNone);
  } else {
    PackNested(value, type, out);
  }
}

Datum Unpack(ByteReader& in, const FieldType& type, DatumPool& pool) {
  const std::uint8_t tag = in.Byte();
  if (tag == kShortInt) return Datum::Int(TakeWord<std::int32_t>(in));
  const Datum value{static_cast<Datum::Kind>(tag)};
  if (value.is_text()) return Datum::Text(in.Raw(TakeWord<std::uint32_t>(in)), value.kind);
  if (value.is_number()) return {value.kind, 0, TakeWord<decltype(value.as)>(in)};
  return value.is_none() ? value : UnpackNested(in, type, pool);
}

}  // namespace joist::formats
