#include "joist/formats/parquet_column.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <utility>
#include <vector>

#include "joist/base/error.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

using parquet::Type;

constexpr const char* kEndsEarly = "the row group ends early";

template <typename Physical>
class FlatColumn final : public ParquetColumn {
 public:
  FlatColumn(std::shared_ptr<parquet::ColumnReader> reader, std::size_t capacity)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(std::move(reader))),
        is_text_(reader_->descr()->logical_type()->is_string()),
        coded_(reader_->GetExposedEncoding() == parquet::ExposedEncoding::DICTIONARY),
        values_(std::make_unique<Stored[]>(coded_ ? 0 : capacity)),
        codes_(coded_ ? capacity : 0),
        levels_(capacity) {}

  Values Read(std::span<Datum> out) override {
    valid_ = true;
    std::int64_t present = 0;
    const std::int64_t count = coded_ ? ReadCoded(out, present) : ReadPlain(out, present);
    if (count <= 0) throw Error(kEndsEarly);
    if (present < count) SpreadOverNulls(out.first(count), present);
    return {static_cast<std::size_t>(count), valid_};
  }

 private:
  using Stored = Physical::c_type;
  static constexpr bool kIsString = std::same_as<Stored, parquet::ByteArray>;

  // On a plain page each string follows its length in four bytes. Those of a short one are ASCII,
  // so a stretch of such strings can be checked whole.
  bool AreSound(std::span<const Stored> values) const {
    if constexpr (kIsString) {
      if (!is_text_ || values.empty() || values[0].ptr == nullptr) return false;
      const std::uint8_t* end = values[0].ptr + values[0].len;
      for (const Stored value : values.subspan(1)) {
        if (std::bit_cast<std::uintptr_t>(end) + 4 != std::bit_cast<std::uintptr_t>(value.ptr))
          return false;
        // Entries of a dictionary may happen to lie so too, with other bytes between them.
        std::uint32_t between = 0;
        std::memcpy(&between, end, sizeof between);
        if ((between & 0x80808080) != 0) return false;
        end = value.ptr + value.len;
      }
      return IsUtf8(
          {reinterpret_cast<const char*>(values[0].ptr), reinterpret_cast<const char*>(end)});
    }
    return true;
  }

  Datum View(Stored value, [[maybe_unused]] bool sound) {
    if constexpr (kIsString) {
      const std::string_view bytes(reinterpret_cast<const char*>(value.ptr), value.len);
      if (sound || IsUtf8(bytes)) return Datum::Text(bytes, is_text_ ? Datum::kStr : Datum::kBytes);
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
        reader_->ReadBatch(std::ssize(out), levels_.data(), nullptr, values_.get(), &present);
    const bool sound = AreSound({values_.get(), static_cast<std::size_t>(present)});
    for (std::int64_t i = 0; i < present; ++i) out[i] = View(values_[i], sound || !is_text_);
    return count;
  }

  std::int64_t ReadCoded(std::span<Datum> out, std::int64_t& present) {
    const Stored* entries = nullptr;
    std::int32_t size = 0;
    const std::int64_t count = reader_->ReadBatchWithDictionary(
        std::ssize(out), levels_.data(), nullptr, codes_.data(), &present, &entries, &size);
    // A dictionary's strings are checked only once.
    if (dictionary_.empty()) {
      for (const Stored entry : std::span(entries, size))
        dictionary_.push_back(View(entry, !is_text_));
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

  // Nulls come at random, so there is no branch on them.
  void SpreadOverNulls(std::span<Datum> out, std::int64_t present) const {
    const Datum none;
    if (std::ranges::count(std::span(levels_).first(out.size()), 0) != std::ssize(out) - present) {
      throw Error("a page has too few values");
    }
    for (std::size_t i = out.size(); i-- > 0;) {
      const std::size_t there = levels_[i] != 0 ? 1 : 0;
      present -= static_cast<std::int64_t>(there);
      out[i] = *std::array<const Datum*, 2>{&none, &out[present]}[there];
    }
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
  bool is_text_;
  bool coded_;
  bool valid_ = true;
  bool valid_dictionary_ = true;
  std::vector<Datum> dictionary_;
  std::unique_ptr<Stored[]> values_;
  std::vector<std::int32_t> codes_;
  std::vector<std::int16_t> levels_;
};

class ArrowColumn final : public ParquetColumn {
 public:
  ArrowColumn(std::unique_ptr<arrow::RecordBatchReader> batches, const FieldType& type)
      : batches_(std::move(batches)), type_(type) {}

  Values Read(std::span<Datum> out) override {
    pool_.Reset();
    while (!array_ || next_ == array_->length()) {
      array_.reset();
      const std::shared_ptr<arrow::RecordBatch> batch = Check(batches_->Next());
      if (!batch) throw Error(kEndsEarly);
      Check(batch->Validate());
      array_ = batch->column(0);
      next_ = 0;
    }
    out = out.first(std::min(std::ssize(out), array_->length() - next_));
    next_ += std::ssize(out);
    return {out.size(), Extract(*array_, next_ - std::ssize(out), type_, out, pool_)};
  }

 private:
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  const FieldType& type_;
  std::shared_ptr<arrow::Array> array_;
  std::int64_t next_ = 0;
  DatumPool pool_;
};

}  // namespace

bool ParquetColumn::IsFlat(const parquet::ColumnDescriptor& column) {
  const parquet::LogicalType& meaning = *column.logical_type();
  if (column.max_repetition_level() > 0 || column.max_definition_level() > 1) return false;
  if (column.physical_type() == Type::INT96 || column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY)
    return false;
  if (meaning.is_int()) return static_cast<const parquet::IntLogicalType&>(meaning).is_signed();
  return meaning.is_none() || meaning.is_string() || meaning.is_date() || meaning.is_timestamp();
}

std::unique_ptr<ParquetColumn> ParquetColumn::Open(
    std::unique_ptr<arrow::RecordBatchReader> batches, const FieldType& type) {
  return std::make_unique<ArrowColumn>(std::move(batches), type);
}

std::unique_ptr<ParquetColumn> ParquetColumn::OpenFlat(parquet::RowGroupReader& group, int leaf,
                                                       std::size_t capacity) {
  switch (group.metadata()->schema()->Column(leaf)->physical_type()) {
    case Type::BOOLEAN:
      return std::make_unique<FlatColumn<parquet::BooleanType>>(group.Column(leaf), capacity);
    case Type::INT32:
      return std::make_unique<FlatColumn<parquet::Int32Type>>(group.Column(leaf), capacity);
    case Type::INT64:
      return std::make_unique<FlatColumn<parquet::Int64Type>>(group.Column(leaf), capacity);
    case Type::FLOAT:
      return std::make_unique<FlatColumn<parquet::FloatType>>(group.Column(leaf), capacity);
    case Type::DOUBLE:
      return std::make_unique<FlatColumn<parquet::DoubleType>>(group.Column(leaf), capacity);
    default:
      return std::make_unique<FlatColumn<parquet::ByteArrayType>>(
          group.ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY), capacity);
  }
}

}  // namespace joist::formats
