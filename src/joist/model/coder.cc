#include "joist/model/coder.h"

#include <algorithm>

#include "joist/base/error.h"
#include "joist/model/row.h"
#include "joist/model/row_header.h"

namespace joist {
namespace {

void EncodeType(const FieldType& type, ByteWriter& out) {
  out.Byte(type.kind << 2 | int{!type.logical.empty()} << 1 | int{type.nullable});
  if (!type.logical.empty()) out.Sized(type.logical);
  for (const FieldType& child : type.children) EncodeType(child, out);
  if (type.kind == FieldType::kRow) Coder<Schema>::Encode(type.schema, out);
}

Schema DecodeSchema(ByteReader& in, int depth);

FieldType DecodeType(ByteReader& in, int depth) {
  // Ten times what any reader gives, and far less than the stack holds.
  constexpr int kDeepest = 1'000;
  const std::uint8_t head = in.Byte();
  if (head >> 2 > FieldType::kRow || depth > kDeepest) ByteReader::ThrowDamaged();
  FieldType type{.kind = static_cast<FieldType::Kind>(head >> 2), .nullable = (head & 1) != 0};
  if ((head & 2) != 0) type.logical = in.Sized();
  if (type.kind == FieldType::kMap) type.children.push_back(DecodeType(in, depth + 1));
  if (type.kind == FieldType::kMap || type.kind == FieldType::kArray) {
    type.children.push_back(DecodeType(in, depth + 1));
  }
  if (type.kind == FieldType::kRow) type.schema = DecodeSchema(in, depth + 1);
  return type;
}

Schema DecodeSchema(ByteReader& in, int depth) {
  std::vector<Field> fields;
  for (std::uint64_t left = in.Varint(); left > 0; --left) {
    fields.push_back({std::string(in.Sized()), DecodeType(in, depth)});
  }
  return Schema(std::move(fields));
}

// The schemas that this thread met last, with their encodings.
class RecentSchemas {
 public:
  std::string_view EncodingOf(Schema schema) {
    const auto known = std::ranges::find(recent_, schema, &Entry::key);
    return (known != recent_.end() ? *known : Add({schema, Encode(schema)})).value;
  }

  Schema SchemaOf(std::string_view bytes) {
    const auto known = std::ranges::find(recent_, bytes, &Entry::value);
    return (known != recent_.end() ? *known : Add({Decode<Schema>(bytes), std::string(bytes)})).key;
  }

 private:
  using Entry = KV<Schema, std::string>;

  const Entry& Add(Entry entry) {
    if (recent_.size() == 16) recent_.clear();
    return recent_.emplace_back(std::move(entry));
  }

  std::vector<Entry> recent_;
};

thread_local RecentSchemas recent_schemas;

void EncodeRow(Schema schema, const Row& row, ByteWriter& out);
void DecodeRow(Schema schema, ByteReader& in, Row& row);
void EncodeMember(const FieldType& type, const Value& value, ByteWriter& out);
void DecodeMember(const FieldType& type, ByteReader& in, Value& value);

template <typename Narrow>
void EncodeInteger(const Value& value, ByteWriter& out) {
  if (!std::in_range<Narrow>(value.AsInt())) {
    throw Error(std::to_string(value.AsInt()) + " is too large for its field");
  }
  Coder<Narrow>::Encode(static_cast<Narrow>(value.AsInt()), out);
}

void EncodeValue(const FieldType& type, const Value& value, ByteWriter& out) {
  switch (type.kind) {
    case FieldType::kBool:
      return out.Byte(value.AsBool());
    case FieldType::kByte:
      return EncodeInteger<std::int8_t>(value, out);
    case FieldType::kInt16:
      return EncodeInteger<std::int16_t>(value, out);
    case FieldType::kInt32:
      return EncodeInteger<std::int32_t>(value, out);
    case FieldType::kInt64:
      if (type.logical == kTimestampMillis) return Coder<Timestamp>::Encode({value.AsInt()}, out);
      return Coder<std::int64_t>::Encode(value.AsInt(), out);
    case FieldType::kFloat:
      return Coder<float>::Encode(static_cast<float>(value.AsDouble()), out);
    case FieldType::kDouble:
      return Coder<double>::Encode(value.AsDouble(), out);
    case FieldType::kString:
    case FieldType::kBytes:
      return out.Sized(value.AsString());
    case FieldType::kArray:
      EncodeCount(value.AsList().size(), out);
      for (const Value& item : value.AsList()) EncodeMember(type.children[0], item, out);
      return;
    case FieldType::kMap:
      EncodeCount(value.AsMap().size(), out);
      for (const auto& [key, item] : value.AsMap()) {
        EncodeMember(type.children[0], key, out);
        EncodeMember(type.children[1], item, out);
      }
      return;
    case FieldType::kRow:
      return EncodeRow(type.schema, value.AsRow(), out);
  }
}

template <typename T>
void DecodeScalar(ByteReader& in, Value& value) {
  T scalar{};
  Coder<T>::Decode(in, scalar);
  value = scalar;
}

void DecodeValue(const FieldType& type, ByteReader& in, Value& value) {
  switch (type.kind) {
    case FieldType::kBool:
      return DecodeScalar<bool>(in, value);
    case FieldType::kByte:
      return DecodeScalar<std::int8_t>(in, value);
    case FieldType::kInt16:
      return DecodeScalar<std::int16_t>(in, value);
    case FieldType::kInt32:
      return DecodeScalar<std::int32_t>(in, value);
    case FieldType::kInt64:
      if (type.logical != kTimestampMillis) return DecodeScalar<std::int64_t>(in, value);
      value = Decode<Timestamp>(in.Raw(sizeof(Timestamp))).millis;
      return;
    case FieldType::kFloat:
      return DecodeScalar<float>(in, value);
    case FieldType::kDouble:
      return DecodeScalar<double>(in, value);
    case FieldType::kString:
    case FieldType::kBytes:
      return Coder<std::string>::Decode(in, value.Mutable<std::string>());
    case FieldType::kArray: {
      auto& list = value.Mutable<Value::List>();
      list.clear();
      return DecodeSequence(in, [&] { DecodeMember(type.children[0], in, list.emplace_back()); });
    }
    case FieldType::kMap: {
      auto& map = value.Mutable<Value::Map>();
      map.clear();
      return DecodeSequence(in, [&] {
        DecodeMember(type.children[0], in, map.emplace_back().first);
        DecodeMember(type.children[1], in, map.back().second);
      });
    }
    case FieldType::kRow:
      return DecodeRow(type.schema, in, value.Mutable<Row>());
  }
}

// A member of an array or map, which has no bitmap to mark it as null.
void EncodeMember(const FieldType& type, const Value& value, ByteWriter& out) {
  if (type.nullable) out.Byte(!value.is_null());
  if (!type.nullable || !value.is_null()) EncodeValue(type, value, out);
}

void DecodeMember(const FieldType& type, ByteReader& in, Value& value) {
  if (!type.nullable || in.Byte() != 0) DecodeValue(type, in, value);
}

void EncodeRow(Schema schema, const Row& row, ByteWriter& out) {
  if (row.schema() != schema) {
    throw Error("a row has the schema " + row.schema().ToString() + " where " + schema.ToString() +
                " was declared");
  }
  const std::span<const Field> fields = schema.fields();
  RowHeader::Write(fields.size(), [&](std::size_t i) { return row[i].is_null(); }, out);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!row[i].is_null()) EncodeValue(fields[i].type, row[i], out);
  }
}

void DecodeRow(Schema schema, ByteReader& in, Row& row) {
  const std::span<const Field> fields = schema.fields();
  const RowHeader header(in, fields.size());
  row.Reuse(schema);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (header.IsNull(i)) {
      row[i] = Value();
    } else {
      DecodeValue(fields[i].type, in, row[i]);
    }
  }
}

}  // namespace

void EncodeCount(std::size_t count, ByteWriter& out) {
  if (!std::in_range<std::int32_t>(count)) {
    throw Error("cannot encode a sequence of " + std::to_string(count) + " elements as one value");
  }
  out.BigEndian(static_cast<std::int32_t>(count));
}

void Coder<Schema>::Encode(Schema schema, ByteWriter& out) {
  out.Varint(schema.size());
  for (const Field& field : schema.fields()) {
    out.Sized(field.name);
    EncodeType(field.type, out);
  }
}

void Coder<Schema>::Decode(ByteReader& in, Schema& schema) { schema = DecodeSchema(in, 1); }

void Coder<Row>::Encode(const Row& row, ByteWriter& out) {
  const bool declared = out.schema != Schema();
  if (!declared) out.Sized(recent_schemas.EncodingOf(row.schema()));
  EncodeRow(declared ? out.schema : row.schema(), row, out);
}

void Coder<Row>::Decode(ByteReader& in, Row& row) {
  DecodeRow(in.schema != Schema() ? in.schema : recent_schemas.SchemaOf(in.Sized()), in, row);
}

}  // namespace joist
