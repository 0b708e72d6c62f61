#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <string>

#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using arrow::Type;

template <typename Stored, typename Held>
bool ExtractNumber(const arrow::Array& array, std::int64_t index, Value& value) {
  value.Mutable<Held>() = static_cast<Held>(array.data()->GetValues<Stored>(1)[index]);  // NOLINT
  return true;
}

template <typename Array>
bool ExtractBytes(const arrow::Array& array, std::int64_t index, const FieldType& type,
                  Value& value) {
  const std::string_view bytes = As<const Array>(array).GetView(index);
  Overwrite(value.Mutable<std::string>(), bytes);
  return type.kind == FieldType::kBytes || IsUtf8(bytes);
}

template <typename Array, typename Decimal>
bool ExtractDecimal(const arrow::Array& array, std::int64_t index, Value& value) {
  // Arrow's own text turns to exponents for small values.
  std::string digits = Decimal(As<const Array>(array).GetValue(index)).ToIntegerString();
  const std::size_t sign = digits.starts_with('-') ? 1 : 0;
  const std::size_t scale = As<const arrow::DecimalType>(*array.type()).scale();
  if (digits.size() - sign <= scale) digits.insert(sign, scale + 1 + sign - digits.size(), '0');
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  value = std::move(digits);
  return true;
}

template <typename Array>
bool ExtractList(const arrow::Array& array, std::int64_t index, const FieldType& type,
                 Value& value) {
  const auto& lists = As<const Array>(array);
  auto& list = value.Mutable<Value::List>();
  list.resize(lists.value_length(index));
  std::int64_t at = lists.value_offset(index);
  for (Value& item : list) {
    if (!ExtractValue(*lists.values(), at++, type.children[0], item)) return false;
  }
  return true;
}

bool ExtractMap(const arrow::MapArray& maps, std::int64_t index, const FieldType& type,
                Value& value) {
  auto& map = value.Mutable<Value::Map>();
  map.resize(maps.value_length(index));
  std::int64_t at = maps.value_offset(index);
  for (auto& [key, item] : map) {
    if (!ExtractValue(*maps.keys(), at, type.children[0], key) ||
        !ExtractValue(*maps.items(), at, type.children[1], item)) {
      return false;
    }
    ++at;
  }
  return true;
}

bool ExtractRow(const arrow::StructArray& rows, std::int64_t index, Schema schema, Value& value) {
  Row& row = value.Mutable<Row>();
  row.Reuse(schema);
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (!ExtractValue(*rows.field(static_cast<int>(i)), index, schema[i].type, row[i]))
      return false;
  }
  return true;
}

}  // namespace

bool ExtractValue(const arrow::Array& array, std::int64_t index, const FieldType& type,
                  Value& value) {
  if (array.IsNull(index)) {
    value.Mutable<std::monostate>();
    return true;
  }
  switch (array.type_id()) {
    case Type::BOOL:
      value.Mutable<bool>() = As<const arrow::BooleanArray>(array).Value(index);
      return true;
    case Type::INT8:
      return ExtractNumber<std::int8_t, std::int64_t>(array, index, value);
    case Type::UINT8:
      return ExtractNumber<std::uint8_t, std::int64_t>(array, index, value);
    case Type::INT16:
      return ExtractNumber<std::int16_t, std::int64_t>(array, index, value);
    case Type::UINT16:
      return ExtractNumber<std::uint16_t, std::int64_t>(array, index, value);
    case Type::INT32:
    case Type::DATE32:
    case Type::TIME32:
      return ExtractNumber<std::int32_t, std::int64_t>(array, index, value);
    case Type::UINT32:
      return ExtractNumber<std::uint32_t, std::int64_t>(array, index, value);
    case Type::INT64:
    case Type::TIME64:
    case Type::TIMESTAMP:
    case Type::DURATION:
      return ExtractNumber<std::int64_t, std::int64_t>(array, index, value);
    case Type::UINT64:
      value = std::to_string(As<const arrow::UInt64Array>(array).Value(index));
      return true;
    case Type::HALF_FLOAT:
      value = arrow::util::Float16::FromBits(As<const arrow::HalfFloatArray>(array).Value(index))
                  .ToDouble();
      return true;
    case Type::FLOAT:
      return ExtractNumber<float, double>(array, index, value);
    case Type::DOUBLE:
      return ExtractNumber<double, double>(array, index, value);
    case Type::STRING:
    case Type::BINARY:
      return ExtractBytes<arrow::BinaryArray>(array, index, type, value);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return ExtractBytes<arrow::LargeBinaryArray>(array, index, type, value);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return ExtractBytes<arrow::BinaryViewArray>(array, index, type, value);
    case Type::FIXED_SIZE_BINARY:
      return ExtractBytes<arrow::FixedSizeBinaryArray>(array, index, type, value);
    case Type::DECIMAL32:
      return ExtractDecimal<arrow::Decimal32Array, arrow::Decimal32>(array, index, value);
    case Type::DECIMAL64:
      return ExtractDecimal<arrow::Decimal64Array, arrow::Decimal64>(array, index, value);
    case Type::DECIMAL128:
      return ExtractDecimal<arrow::Decimal128Array, arrow::Decimal128>(array, index, value);
    case Type::DECIMAL256:
      return ExtractDecimal<arrow::Decimal256Array, arrow::Decimal256>(array, index, value);
    case Type::DICTIONARY: {
      const auto& coded = As<const arrow::DictionaryArray>(array);
      return ExtractValue(*coded.dictionary(), coded.GetValueIndex(index), type, value);
    }
    case Type::EXTENSION:
      return ExtractValue(*As<const arrow::ExtensionArray>(array).storage(), index, type, value);
    case Type::LIST:
      return ExtractList<arrow::ListArray>(array, index, type, value);
    case Type::LARGE_LIST:
      return ExtractList<arrow::LargeListArray>(array, index, type, value);
    case Type::FIXED_SIZE_LIST:
      return ExtractList<arrow::FixedSizeListArray>(array, index, type, value);
    case Type::MAP:
      return ExtractMap(As<const arrow::MapArray>(array), index, type, value);
    case Type::STRUCT:
      return ExtractRow(As<const arrow::StructArray>(array), index, type.schema, value);
    default:
      throw Error(Formatted("the type {} is not supported", array.type()->ToString()));
  }
}

}  // namespace joist::formats
