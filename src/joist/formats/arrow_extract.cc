#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <algorithm>
#include <concepts>
#include <string>

#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using arrow::Type;

// Fills every `stride`th Datum from a stretch of one array.
struct Extractor {
  // False if some became Datum::kUndefined.
  bool Run() {
    Convert();
    if (array.null_count() == 0) return valid;
    for (std::int64_t i = 0; i < count; ++i) {
      if (array.IsNull(first + i)) out[i * stride] = Datum();
    }
    return valid;
  }

  void Each(const auto& make) const {
    for (std::int64_t i = 0; i < count; ++i) out[i * stride] = make(first + i);
  }

  void Within(const arrow::Array& inner, const FieldType& inner_type, std::int64_t from,
              std::int64_t size, Datum* to, std::int64_t step) {
    valid = Extractor{inner, inner_type, pool, from, size, to, step}.Run() && valid;
  }

  template <typename Stored>
  void Numbers() const {
    const auto* numbers = array.data()->GetValues<Stored>(1);
    Each([numbers](std::int64_t i) {
      if constexpr (std::integral<Stored>) return Datum::Int(numbers[i]);  // NOLINT(*-char-misuse)
      return Datum::Float(numbers[i]);
    });
  }

  template <typename Array>
  void Strings() {
    const auto& strings = As<const Array>(array);
    const bool is_bytes = type.kind == FieldType::kBytes;
    bool sound = is_bytes;
    if constexpr (requires { strings.raw_value_offsets(); }) {
      sound = sound || AreUtf8(reinterpret_cast<const char*>(strings.raw_data()),
                               std::span(strings.raw_value_offsets() + first, count + 1));
    }
    Each([&](std::int64_t i) {
      const std::string_view bytes = strings.GetView(i);
      if (sound || IsUtf8(bytes)) return Datum::Text(bytes, is_bytes ? Datum::kBytes : Datum::kStr);
      valid = false;
      return Datum{Datum::kUndefined};
    });
  }

  // Arrow's own text turns to exponents for small values.
  template <typename Array, typename Decimal>
  void Decimals() const {
    const std::size_t scale = As<const arrow::DecimalType>(*array.type()).scale();
    Each([&](std::int64_t i) {
      std::string digits = Decimal(As<const Array>(array).GetValue(i)).ToIntegerString();
      const std::size_t sign = digits.starts_with('-') ? 1 : 0;
      if (digits.size() - sign <= scale) digits.insert(sign, scale + 1 + sign - digits.size(), '0');
      if (scale > 0) digits.insert(digits.size() - scale, ".");
      return pool.Keep(digits);
    });
  }

  Datum Nest(Datum::Kind kind, std::span<const Datum> items) const {
    const bool spoilt = !valid && std::ranges::contains(items, Datum::kUndefined, &Datum::kind);
    return spoilt ? Datum{Datum::kUndefined} : Datum::Items(kind, items);
  }

  // The items of all the lists, or the keys and values of all the maps, are converted together.
  template <typename Array>
  void Lists() {
    const auto& lists = As<const Array>(array);
    const std::int64_t begin = lists.value_offset(first);
    const std::int64_t size = lists.value_offset(first + count) - begin;
    constexpr bool kIsMap = std::same_as<Array, arrow::MapArray>;
    constexpr std::int64_t kEach = kIsMap ? 2 : 1;
    const std::span<Datum> items = pool.Items(kEach * size);
    if constexpr (kIsMap) {
      Within(*lists.keys(), type.children[0], begin, size, items.data(), kEach);
      Within(*lists.items(), type.children[1], begin, size, items.data() + 1, kEach);
    } else {
      Within(*lists.values(), type.children[0], begin, size, items.data(), kEach);
    }
    Each([&](std::int64_t i) {
      return Nest(
          kIsMap ? Datum::kDict : Datum::kList,
          items.subspan(kEach * (lists.value_offset(i) - begin), kEach * lists.value_length(i)));
    });
  }

  void Rows() {
    const std::int64_t each = 2 * std::ssize(type.schema.fields());
    const std::span<Datum> items = pool.Items(each * count);
    for (int index = 0; const Field& field : type.schema.fields()) {
      Datum* names = items.data() + std::int64_t{2} * index;
      for (std::int64_t i = 0; i < count; ++i) names[i * each] = Datum::Text(field.name);
      Within(*As<const arrow::StructArray>(array).field(index++), field.type, first, count,
             names + 1, each);
    }
    Each(
        [&](std::int64_t i) { return Nest(Datum::kRow, items.subspan((i - first) * each, each)); });
  }

  void Coded() {
    const auto& coded = As<const arrow::DictionaryArray>(array);
    Each([&](std::int64_t i) {
      Datum value;
      if (coded.IsValid(i)) Within(*coded.dictionary(), type, coded.GetValueIndex(i), 1, &value, 1);
      return value;
    });
  }

  void Convert() {
    if (count == 0) return;
    switch (array.type_id()) {
      case Type::NA:
        return Each([](std::int64_t) { return Datum(); });
      case Type::BOOL:
        return Each(
            [&](auto i) { return Datum::Bool(As<const arrow::BooleanArray>(array).Value(i)); });
      case Type::INT8:
        return Numbers<std::int8_t>();
      case Type::UINT8:
        return Numbers<std::uint8_t>();
      case Type::INT16:
        return Numbers<std::int16_t>();
      case Type::UINT16:
        return Numbers<std::uint16_t>();
      case Type::INT32:
      case Type::DATE32:
      case Type::TIME32:
        return Numbers<std::int32_t>();
      case Type::UINT32:
        return Numbers<std::uint32_t>();
      case Type::INT64:
      case Type::TIME64:
      case Type::TIMESTAMP:
      case Type::DURATION:
        return Numbers<std::int64_t>();
      case Type::UINT64:
        return Each([&](std::int64_t i) {
          return pool.Keep(std::to_string(As<const arrow::UInt64Array>(array).Value(i)));
        });
      case Type::HALF_FLOAT:
        return Each([&](std::int64_t i) {
          const std::uint16_t bits = As<const arrow::HalfFloatArray>(array).Value(i);
          return Datum::Float(arrow::util::Float16::FromBits(bits).ToDouble());
        });
      case Type::FLOAT:
        return Numbers<float>();
      case Type::DOUBLE:
        return Numbers<double>();
      case Type::STRING:
      case Type::BINARY:
        return Strings<arrow::BinaryArray>();
      case Type::LARGE_STRING:
      case Type::LARGE_BINARY:
        return Strings<arrow::LargeBinaryArray>();
      case Type::STRING_VIEW:
      case Type::BINARY_VIEW:
        return Strings<arrow::BinaryViewArray>();
      case Type::FIXED_SIZE_BINARY:
        return Strings<arrow::FixedSizeBinaryArray>();
      case Type::DECIMAL32:
        return Decimals<arrow::Decimal32Array, arrow::Decimal32>();
      case Type::DECIMAL64:
        return Decimals<arrow::Decimal64Array, arrow::Decimal64>();
      case Type::DECIMAL128:
        return Decimals<arrow::Decimal128Array, arrow::Decimal128>();
      case Type::DECIMAL256:
        return Decimals<arrow::Decimal256Array, arrow::Decimal256>();
      case Type::DICTIONARY:
        return Coded();
      case Type::EXTENSION:
        return Within(*As<const arrow::ExtensionArray>(array).storage(), type, first, count, out,
                      stride);
      case Type::LIST:
        return Lists<arrow::ListArray>();
      case Type::LARGE_LIST:
        return Lists<arrow::LargeListArray>();
      case Type::FIXED_SIZE_LIST:
        return Lists<arrow::FixedSizeListArray>();
      case Type::MAP:
        return Lists<arrow::MapArray>();
      case Type::STRUCT:
        return Rows();
      default:
        throw Error(Formatted("the type {} is not supported", array.type()->ToString()));
    }
  }

  const arrow::Array& array;
  const FieldType& type;
  DatumPool& pool;
  std::int64_t first;
  std::int64_t count;
  Datum* out;
  std::int64_t stride;
  bool valid = true;
};

}  // namespace

bool Extract(const arrow::Array& array, std::int64_t first, const FieldType& type,
             std::span<Datum> out, DatumPool& pool) {
  return Extractor{array, type, pool, first, std::ssize(out), out.data(), 1}.Run();
}

}  // namespace joist::formats
