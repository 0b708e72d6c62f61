#include <arrow/builder.h>
#include <arrow/util/decimal.h>

#include <string>

#include "joist/formats/arrow_values.h"
#include "joist/formats/convert.h"
#include "joist/formats/decimal.h"
#include "joist/formats/reader.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using arrow::Type;

template <typename ArrowType>
std::size_t AppendScalar(typename ArrowType::c_type number, arrow::ArrayBuilder& builder) {
  Check(As<arrow::NumericBuilder<ArrowType>>(builder).Append(number));
  return sizeof number;
}

std::size_t AppendInteger(std::int64_t number, const FieldType& type,
                          arrow::ArrayBuilder& builder) {
  const auto narrow = static_cast<std::int32_t>(number);
  if (!type.logical.empty()) {
    const Type::type id = builder.type()->id();
    if (id == Type::DATE32) return AppendScalar<arrow::Date32Type>(narrow, builder);
    if (id == Type::TIME32) return AppendScalar<arrow::Time32Type>(narrow, builder);
    if (id == Type::TIME64) return AppendScalar<arrow::Time64Type>(number, builder);
    if (id == Type::TIMESTAMP) return AppendScalar<arrow::TimestampType>(number, builder);
    if (id == Type::DURATION) return AppendScalar<arrow::DurationType>(number, builder);
  }
  if (type.kind == FieldType::kInt64) return AppendScalar<arrow::Int64Type>(number, builder);
  if (type.kind == FieldType::kInt32) return AppendScalar<arrow::Int32Type>(narrow, builder);
  if (type.kind == FieldType::kInt16) return AppendScalar<arrow::Int16Type>(narrow, builder);
  return AppendScalar<arrow::Int8Type>(narrow, builder);
}

std::size_t AppendString(const Value& value, const FieldType& type, const std::string& field,
                         arrow::ArrayBuilder& builder) {
  const std::string& text = value.AsString();
  if (type.logical == "uint64") {
    const auto number = ParseNumber<std::uint64_t>(text);
    if (!number) ThrowMisfit(value, field);
    return AppendScalar<arrow::UInt64Type>(*number, builder);
  }
  if (const auto decimal =
          type.logical.empty() ? std::nullopt : DecimalType::FromLogical(type.logical)) {
    const auto bytes = decimal->ToBytes(text, sizeof(arrow::Decimal128));
    if (!bytes) ThrowMisfit(value, field);
    Check(As<arrow::Decimal128Builder>(builder).Append(Check(arrow::Decimal128::FromBigEndian(
        reinterpret_cast<const std::uint8_t*>(bytes->data()), sizeof(arrow::Decimal128)))));
    return bytes->size();
  }
  if (text.size() > kMaxRecordBytes || (type.kind == FieldType::kString && !IsUtf8(text))) {
    ThrowMisfit(value, field);
  }
  auto& strings = As<arrow::BinaryBuilder>(builder);
  // Growing by doubling would copy a batch of pictures once more.
  if (text.size() >= 4 * kKiB && strings.value_data_length() == 0) {
    Check(strings.ReserveData(kArrowBatchBytes + 2 * std::ssize(text)));
  }
  Check(strings.Append(text));
  return sizeof(std::int32_t) + text.size();
}

std::size_t AppendNested(const Value& value, const FieldType& type, const std::string& field,
                         arrow::ArrayBuilder& builder) {
  std::size_t bytes = sizeof(std::int32_t);
  if (type.kind == FieldType::kArray) {
    auto& lists = As<arrow::ListBuilder>(builder);
    Check(lists.Append());
    for (const Value& item : value.AsList()) {
      bytes += AppendValue(item, type.children[0], field, *lists.value_builder());
    }
  } else if (type.kind == FieldType::kMap) {
    auto& maps = As<arrow::MapBuilder>(builder);
    Check(maps.Append());
    for (const auto& [key, item] : value.AsMap()) {
      if (key.is_null()) ThrowMisfit(key, field);
      bytes += AppendValue(key, type.children[0], field, *maps.key_builder());
      bytes += AppendValue(item, type.children[1], field, *maps.item_builder());
    }
  } else {
    auto& rows = As<arrow::StructBuilder>(builder);
    CheckSchema(value.AsRow(), type.schema);
    Check(rows.Append());
    for (std::size_t i = 0; i < type.schema.size(); ++i) {
      bytes += AppendValue(value.AsRow()[i], type.schema[i].type, type.schema[i].name,
                           *rows.field_builder(static_cast<int>(i)));
    }
  }
  return bytes;
}

}  // namespace

std::size_t AppendValue(const Value& value, const FieldType& type, const std::string& field,
                        arrow::ArrayBuilder& builder) {
  if (value.is_null()) {
    if (!type.nullable) ThrowMisfit(value, field);
    Check(builder.AppendNull());
    return sizeof(std::int64_t);
  }
  if (IsInteger(type.kind)) {
    if (!Fits(value.AsInt(), type.kind)) ThrowMisfit(value, field);
    return AppendInteger(value.AsInt(), type, builder);
  }
  if (IsStringOrBytes(type.kind)) return AppendString(value, type, field, builder);
  if (type.kind == FieldType::kDouble) {
    return AppendScalar<arrow::DoubleType>(value.AsDouble(), builder);
  }
  if (type.kind == FieldType::kFloat) {
    return AppendScalar<arrow::FloatType>(static_cast<float>(value.AsDouble()), builder);
  }
  if (IsNested(type.kind)) return AppendNested(value, type, field, builder);
  Check(As<arrow::BooleanBuilder>(builder).Append(value.AsBool()));
  return 1;
}

}  // namespace joist::formats
