#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/crc32.h>
#include <libdeflate.h>

#include <array>
#include <string>
#include <vector>

#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/decimal.h"

// The checksum of Parquet's pages. Arrow's own uses tables, and takes a third of the time of
// writing pictures. The loader finds this definition of the same function first, and nothing
// depends on that but speed. It stands in a file that both the reader and the writer link.
std::uint32_t arrow::internal::crc32(std::uint32_t prev, const void* data, std::size_t length) {
  return length == 0 ? prev : libdeflate_crc32(prev, data, length);
}

namespace joist::formats {
namespace {

using arrow::Type;

struct Mapping {
  FieldType::Kind kind;
  std::string logical;
  std::shared_ptr<arrow::DataType> arrow;
};

// The types that are written as they are read.
const std::vector<Mapping>& Mappings() {
  static const std::vector<Mapping> mappings = [] {
    std::vector<Mapping> all = {
        {FieldType::kBool, "", arrow::boolean()},
        {FieldType::kByte, "", arrow::int8()},
        {FieldType::kInt16, "", arrow::int16()},
        {FieldType::kInt32, "", arrow::int32()},
        {FieldType::kInt64, "", arrow::int64()},
        {FieldType::kFloat, "", arrow::float32()},
        {FieldType::kDouble, "", arrow::float64()},
        {FieldType::kString, "", arrow::utf8()},
        {FieldType::kBytes, "", arrow::binary()},
        {FieldType::kString, "uint64", arrow::uint64()},
        {FieldType::kInt32, "date", arrow::date32()},
        {FieldType::kInt32, "time-millis", arrow::time32(arrow::TimeUnit::MILLI)},
        {FieldType::kInt64, "time-micros", arrow::time64(arrow::TimeUnit::MICRO)},
        {FieldType::kInt64, "time-nanos", arrow::time64(arrow::TimeUnit::NANO)}};
    constexpr std::array kUnits = {"seconds", "millis", "micros", "nanos"};
    for (const auto unit : arrow::TimeUnit::values()) {
      const std::string name = kUnits[unit];
      all.push_back({FieldType::kInt64, "timestamp-" + name, arrow::timestamp(unit, "UTC")});
      all.push_back({FieldType::kInt64, "local-timestamp-" + name, arrow::timestamp(unit)});
      all.push_back({FieldType::kInt64, "duration-" + name, arrow::duration(unit)});
    }
    return all;
  }();
  return mappings;
}

FieldType FromArrowType(const arrow::DataType& type) {
  for (const Mapping& mapping : Mappings()) {
    if (type.Equals(*mapping.arrow)) return {.kind = mapping.kind, .logical = mapping.logical};
  }
  switch (type.id()) {
    case Type::UINT8:
      return {.kind = FieldType::kInt16};
    case Type::UINT16:
      return {.kind = FieldType::kInt32};
    case Type::UINT32:
      return {.kind = FieldType::kInt64};
    case Type::HALF_FLOAT:
      return {.kind = FieldType::kFloat};
    case Type::NA:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
    case Type::DECIMAL256:
      return {.kind = FieldType::kString};
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return {.kind = FieldType::kBytes};
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL128: {
      const auto& decimal = As<const arrow::DecimalType>(type);
      return {.logical = DecimalType{decimal.precision(), decimal.scale()}.logical()};
    }
    case Type::TIMESTAMP:
      return FromArrowType(*arrow::timestamp(As<const arrow::TimestampType>(type).unit(), "UTC"));
    case Type::DICTIONARY:
      return FromArrowType(*As<const arrow::DictionaryType>(type).value_type());
    case Type::EXTENSION:
      return FromArrowType(*As<const arrow::ExtensionType>(type).storage_type());
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::FIXED_SIZE_LIST:
      return FieldType::ArrayOf(FromArrow(*type.field(0)));
    case Type::MAP: {
      const auto& map = As<const arrow::MapType>(type);
      return FieldType::MapOf(FromArrow(*map.key_field()), FromArrow(*map.item_field()));
    }
    case Type::STRUCT: {
      std::vector<Field> fields;
      for (const auto& field : type.fields()) fields.push_back({field->name(), FromArrow(*field)});
      return FieldType::RowOf(Schema(std::move(fields)));
    }
    default:
      throw Error(Formatted("the type {} is not supported", type.ToString()));
  }
}

std::shared_ptr<arrow::DataType> ToArrowType(const FieldType& type) {
  if (type.kind == FieldType::kArray) return arrow::list(ToArrow({"element", type.children[0]}));
  if (type.kind == FieldType::kMap) {
    return arrow::map(ToArrowType(type.children[0]), ToArrow({"value", type.children[1]}));
  }
  if (type.kind == FieldType::kRow) {
    arrow::FieldVector fields;
    for (const Field& field : type.schema.fields()) fields.push_back(ToArrow(field));
    return arrow::struct_(fields);
  }
  if (const auto decimal = DecimalType::FromLogical(type.logical)) {
    return arrow::decimal128(decimal->precision, decimal->scale);
  }
  std::shared_ptr<arrow::DataType> best;
  for (const Mapping& mapping : Mappings()) {
    if (mapping.kind == type.kind && (!best || mapping.logical == type.logical)) {
      best = mapping.arrow;
    }
  }
  return best;
}

}  // namespace

FieldType FromArrow(const arrow::Field& field) {
  FieldType type = FromArrowType(*field.type());
  type.nullable = field.nullable();
  return type;
}

std::shared_ptr<arrow::Field> ToArrow(const Field& field) {
  return arrow::field(field.name, ToArrowType(field.type), field.type.nullable);
}

}  // namespace joist::formats
