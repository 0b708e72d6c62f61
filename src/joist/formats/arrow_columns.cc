#include <arrow/array.h>

#include <algorithm>

#include "joist/formats/arrow_values.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using arrow::Type;

template <typename Stored, auto kMake>
void ViewNumbers(const arrow::Array& array, std::int64_t first, std::span<Datum> out) {
  const Stored* numbers = array.data()->GetValues<Stored>(1) + first;
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = kMake(numbers[i]);
}

// Returns whether the strings are surely valid, which one pass over all their bytes tells.
template <typename Array>
bool ViewStrings(const arrow::Array& array, std::int64_t first, Datum::Kind kind,
                 std::span<Datum> out) {
  const auto& strings = As<const Array>(array);
  const auto* offsets = strings.raw_value_offsets() + first;
  const auto* bytes = reinterpret_cast<const char*>(strings.raw_data());
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = Datum::Text({bytes + offsets[i], bytes + offsets[i + 1]}, kind);
  }
  const auto splits_character = [](Datum text) {
    return text.size > 0 && (text.text()[0] & 0xC0) == 0x80;
  };
  return kind == Datum::kBytes || (IsUtf8({bytes + offsets[0], bytes + offsets[out.size()]}) &&
                                   std::ranges::none_of(out, splits_character));
}

// False for what ExtractValue must do.
bool ViewDirectly(const arrow::Array& array, std::int64_t first, const FieldType& type,
                  std::span<Datum> out) {
  const Datum::Kind text = type.kind == FieldType::kBytes ? Datum::kBytes : Datum::kStr;
  switch (array.type_id()) {
    case Type::INT32:
    case Type::DATE32:
      return ViewNumbers<std::int32_t, Datum::Int>(array, first, out), true;
    case Type::INT64:
    case Type::TIMESTAMP:
      return ViewNumbers<std::int64_t, Datum::Int>(array, first, out), true;
    case Type::FLOAT:
      return ViewNumbers<float, Datum::Float>(array, first, out), true;
    case Type::DOUBLE:
      return ViewNumbers<double, Datum::Float>(array, first, out), true;
    case Type::BOOL:
      for (Datum& flag : out)
        flag = Datum::Bool(As<const arrow::BooleanArray>(array).Value(first++));
      return true;
    case Type::STRING:
    case Type::BINARY:
      return ViewStrings<arrow::BinaryArray>(array, first, text, out);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return ViewStrings<arrow::LargeBinaryArray>(array, first, text, out);
    default:
      return false;
  }
}

}  // namespace

std::size_t ViewColumn(const arrow::Array& array, std::int64_t first, const FieldType& type,
                       std::span<Datum> out, std::vector<Value>& storage) {
  if (ViewDirectly(array, first, type, out)) {
    if (array.null_count() == 0) return out.size();
    for (Datum& value : out) {
      if (array.IsNull(first++)) value = {};
    }
    return out.size();
  }
  storage.resize(std::max(storage.size(), out.size()));
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (!ExtractValue(array, first++, type, storage[i])) return i;
    out[i] = Datum::Of(storage[i], type);
  }
  return out.size();
}

}  // namespace joist::formats
