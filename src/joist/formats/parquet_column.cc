#include "joist/formats/parquet_column.h"

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <forward_list>
#include <string>
#include <utility>

#include "joist/base/error.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using parquet::Type;

template <typename Physical>
class TypedColumn final : public FlatColumn {
 public:
  explicit TypedColumn(std::shared_ptr<parquet::ColumnReader> reader)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(std::move(reader))),
        is_text_(reader_->descr()->logical_type()->is_string()),
        coded_(reader_->GetExposedEncoding() == parquet::ExposedEncoding::DICTIONARY) {}

  bool Read(std::span<Datum> out) override {
    copies_.clear();
    valid_ = true;
    while (!out.empty()) {
      // One call stays within a page.
      std::int64_t present = 0;
      const std::int64_t count = coded_ ? ReadCoded(out, present) : ReadPlain(out, present);
      if (count <= 0) throw Error("the row group ends early");
      if (present < count) SpreadOverNulls(out.first(count), present);
      if (!coded_ && count < std::ssize(out)) CopyStrings(out.first(count));
      out = out.subspan(count);
    }
    return valid_;
  }

 private:
  using Stored = Physical::c_type;
  static constexpr bool kIsString = std::same_as<Stored, parquet::ByteArray>;

  Datum View(Stored value) {
    if constexpr (kIsString) {
      const std::string_view bytes(reinterpret_cast<const char*>(value.ptr), value.len);
      if (!is_text_ || IsUtf8(bytes))
        return Datum::Text(bytes, is_text_ ? Datum::kStr : Datum::kBytes);
      valid_ = false;
      return {Datum::kUndefined};
    } else if constexpr (std::same_as<Stored, bool>) {
      return Datum::Bool(value);
    } else if constexpr (std::integral<Stored>) {
      return Datum::Int(value);
    } else {
      return Datum::Float(value);
    }
  }

  // These two put the values that are not null at the start of `out`.
  std::int64_t ReadPlain(std::span<Datum> out, std::int64_t& present) {
    const std::int64_t count =
        reader_->ReadBatch(std::ssize(out), levels_.data(), nullptr, values_.data(), &present);
    for (std::int64_t i = 0; i < present; ++i) out[i] = View(values_[i]);
    return count;
  }

  std::int64_t ReadCoded(std::span<Datum> out, std::int64_t& present) {
    const Stored* entries = nullptr;
    std::int32_t size = 0;
    const std::int64_t count = reader_->ReadBatchWithDictionary(
        std::ssize(out), levels_.data(), nullptr, codes_.data(), &present, &entries, &size);
    if (dictionary_.empty()) {
      for (const Stored entry : std::span(entries, size)) dictionary_.push_back(View(entry));
      valid_dictionary_ = valid_;
    }
    valid_ = valid_dictionary_;
    const std::span<const Datum> dictionary = dictionary_;
    for (std::int64_t i = 0; i < present; ++i) {
      const auto code = static_cast<std::uint32_t>(codes_[i]);
      if (code >= dictionary.size()) throw Error("an index lies outside its dictionary");
      out[i] = dictionary[code];
    }
    return count;
  }

  void SpreadOverNulls(std::span<Datum> out, std::int64_t present) const {
    for (std::size_t i = out.size(); i-- > 0;) {
      if (levels_[i] != 0 && present == 0) throw Error("a page has too few values");
      out[i] = levels_[i] != 0 ? out[--present] : Datum();
    }
  }

  // Reading the next page overwrites this one.
  void CopyStrings(std::span<Datum> values) {
    for (Datum& value : values) {
      if (value.is_text()) value = Datum::Text(copies_.emplace_front(value.text()), value.kind);
    }
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
  bool is_text_;
  bool coded_;
  bool valid_ = true;
  bool valid_dictionary_ = true;
  std::vector<Datum> dictionary_;
  std::forward_list<std::string> copies_;
  std::array<Stored, ColumnBatch::kCapacity> values_{};
  std::array<std::int32_t, ColumnBatch::kCapacity> codes_{};
  std::array<std::int16_t, ColumnBatch::kCapacity> levels_{};
};

}  // namespace

bool FlatColumn::CanRead(const parquet::ColumnDescriptor& column) {
  const parquet::LogicalType& meaning = *column.logical_type();
  if (column.max_repetition_level() > 0 || column.max_definition_level() > 1) return false;
  if (column.physical_type() == Type::INT96 || column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY)
    return false;
  if (meaning.is_int()) return static_cast<const parquet::IntLogicalType&>(meaning).is_signed();
  return meaning.is_none() || meaning.is_string() || meaning.is_date() || meaning.is_timestamp();
}

std::unique_ptr<FlatColumn> FlatColumn::Open(parquet::RowGroupReader& group, int leaf) {
  switch (group.metadata()->schema()->Column(leaf)->physical_type()) {
    case Type::BOOLEAN:
      return std::make_unique<TypedColumn<parquet::BooleanType>>(group.Column(leaf));
    case Type::INT32:
      return std::make_unique<TypedColumn<parquet::Int32Type>>(group.Column(leaf));
    case Type::INT64:
      return std::make_unique<TypedColumn<parquet::Int64Type>>(group.Column(leaf));
    case Type::FLOAT:
      return std::make_unique<TypedColumn<parquet::FloatType>>(group.Column(leaf));
    case Type::DOUBLE:
      return std::make_unique<TypedColumn<parquet::DoubleType>>(group.Column(leaf));
    default:
      return std::make_unique<TypedColumn<parquet::ByteArrayType>>(
          group.ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY));
  }
}

}  // namespace joist::formats
