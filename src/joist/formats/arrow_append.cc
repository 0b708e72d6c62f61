#include "joist/formats/arrow_append.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/convert.h"
#include "joist/formats/datums.h"
#include "joist/formats/reader.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "a narrow integer is its first bytes");

constexpr std::size_t kPictureBytes = 9 * kMiB;  // A usual row group, and its last row.

template <typename T>
void AppendWord(T word, ByteWriter& out) {
  std::memcpy(out.Extend(sizeof word), &word, sizeof word);
}

std::shared_ptr<arrow::Buffer> ValidityOf(std::int64_t length,
                                          std::span<const std::int64_t> nulls) {
  if (nulls.empty()) return nullptr;
  std::vector<std::uint8_t> bits(arrow::bit_util::BytesForBits(length), 0xFF);
  for (const std::int64_t index : nulls) arrow::bit_util::ClearBit(bits.data(), index);
  return arrow::Buffer::FromVector(std::move(bits));
}

std::shared_ptr<arrow::Buffer> BitsOf(std::string_view flags) {
  std::vector<std::uint8_t> bits(flags.size() / 8 + 1);
  for (std::size_t i = 0; i < flags.size(); ++i) bits[i / 8] |= flags[i] << (i % 8);
  return arrow::Buffer::FromVector(std::move(bits));
}

}  // namespace

ArrowBuilder::ArrowBuilder(Field field, std::shared_ptr<arrow::DataType> type)
    : field_(std::move(field)), type_(std::move(type)) {
  const FieldType& own = field_.type;
  values_.Reserve(64);  // Arrow wants an address even for no bytes.
  if (own.kind == FieldType::kRow) {
    layout_ = Layout::kRow;
    for (int i = 0; i < type_->num_fields(); ++i) {
      children_.emplace_back(own.schema[i], type_->field(i)->type());
    }
  } else if (IsNested(own.kind)) {
    layout_ = Layout::kList;
    const arrow::DataType& parent = own.kind == FieldType::kMap ? *type_->field(0)->type() : *type_;
    for (int i = 0; i < parent.num_fields(); ++i) {
      Field child{field_.name, own.children[i]};
      child.type.nullable = parent.field(i)->nullable();  // A key never is.
      children_.emplace_back(std::move(child), parent.field(i)->type());
    }
  } else if (own.kind == FieldType::kBool) {
    layout_ = Layout::kBool;
    width_ = 1;
  } else if (type_->byte_width() <= 0) {
    layout_ = Layout::kText;
  } else {
    layout_ = IsInteger(own.kind)              ? Layout::kInteger
              : own.kind == FieldType::kFloat  ? Layout::kFloat
              : own.kind == FieldType::kDouble ? Layout::kDouble
                                               : Layout::kDigits;
    width_ = type_->byte_width();
    decimal_ = DecimalType::FromLogical(own.logical);
  }
}

std::size_t ArrowBuilder::Append(Datum value) {
  if (layout_ == Layout::kText && value.is_text()) {
    if (value.size >= 4 * kKiB) [[unlikely]] {
      if (value.size > kMaxRecordBytes) Refuse(value);
      // Growing by steps would copy a row group of pictures twice more. Unused pages cost nothing.
      if (values_.capacity() < kPictureBytes) values_.Reserve(kPictureBytes);
    }
    values_.Raw(value.text());
    EndItems(values_.size());
    ++length_;
    return sizeof(std::int32_t) + value.size;
  }
  if (layout_ == Layout::kFloat && value.kind == Datum::kFloat) {
    AppendWord(static_cast<float>(value.number()), values_);
  } else if ((value.kind == Datum::kInt && field_.type.kind == FieldType::kInt64) ||
             (value.kind == Datum::kFloat && layout_ == Layout::kDouble)) {
    AppendWord(value.as, values_);
  } else {
    return AppendOther(value);
  }
  ++length_;
  return width_;
}

[[gnu::flatten]] void ArrowBuilder::Append(const Datum* column,
                                           std::span<const ColumnBatch::Position> rows) {
  const bool is_double = layout_ == Layout::kDouble;
  if (!is_double && field_.type.kind != FieldType::kInt64) {
    for (const ColumnBatch::Position row : rows) Append(column[row]);
    return;
  }
  const Datum::Kind kind = is_double ? Datum::kFloat : Datum::kInt;
  char* to = values_.Extend(rows.size() * sizeof Datum::as);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i, to += sizeof Datum::as) {
    const Datum value = column[rows[i]];
    std::memcpy(to, &value.as, sizeof value.as);
    if (value.kind == kind) [[likely]]
      continue;
    if (!value.is_none() || !field_.type.nullable) Refuse(value);
    nulls_.push_back(length_ + i);
  }
  length_ += std::ssize(rows);
}

[[gnu::noinline]] std::size_t ArrowBuilder::AppendOther(Datum value) {
  if (value.is_none() && field_.type.nullable) {
    AppendGap();
    return sizeof(std::int64_t);
  }
  if (!children_.empty() && value.kind > Datum::kBytes) return AppendNested(value);
  if (value.kind == Datum::kInt && Fits(value.integer(), field_.type.kind)) {
    std::memcpy(values_.Extend(width_), &value.as, width_);
  } else if (layout_ == Layout::kBool && value.kind == Datum::kBool) {
    values_.Byte(value.integer() != 0 ? 1 : 0);
  } else if (layout_ == Layout::kDigits && value.is_text()) {
    AppendDigits(value);
  } else {
    Refuse(value);
  }
  ++length_;
  return width_;
}

std::size_t ArrowBuilder::AppendNested(Datum value) {
  const Parts parts(value, field_.type);
  std::size_t bytes = sizeof(std::int32_t);
  // A map has two children, which its parts go to in turn.
  for (std::size_t i = 0, child = 0; i < parts.size(); ++i) {
    bytes += children_[child].Append(parts[i]);
    if (++child == children_.size()) child = 0;
  }
  if (layout_ == Layout::kList) EndItems(children_[0].length_);
  ++length_;
  return bytes;
}

void ArrowBuilder::AppendDigits(Datum value) {
  if (decimal_) {
    const std::optional<std::string> bytes = decimal_->ToBytes(value.text(), width_);
    if (!bytes) Refuse(value);
    std::ranges::reverse_copy(*bytes, values_.Extend(width_));
  } else {
    const auto number = ParseNumber<std::uint64_t>(value.text());
    if (!number) Refuse(value);
    AppendWord(*number, values_);
  }
}

void ArrowBuilder::AppendGap() {
  if (field_.type.nullable) nulls_.push_back(length_);
  ++length_;
  if (width_ > 0) {
    std::fill_n(values_.Extend(width_), width_, 0);
  } else if (layout_ == Layout::kRow) {
    for (ArrowBuilder& child : children_) child.AppendGap();
  } else {
    offsets_.push_back(offsets_.back());
  }
}

void ArrowBuilder::EndItems(std::size_t end) {
  if (!std::in_range<std::int32_t>(end)) [[unlikely]] {
    throw Error(Formatted("the field \"{}\" of one row is too large for Parquet", field_.name));
  }
  offsets_.push_back(static_cast<std::int32_t>(end));
}

[[gnu::noinline]] void ArrowBuilder::Refuse(Datum value) const {
  Value shown = Value::List();
  if (value.kind <= Datum::kBytes) Assign(value, field_.type, shown);
  ThrowMisfit(shown, field_.name);
}

void ArrowBuilder::CheckText() {
  for (ArrowBuilder& child : children_) child.CheckText();
  if (layout_ != Layout::kText || field_.type.kind != FieldType::kString) return;
  const auto offsets =
      std::span<const std::int32_t>(offsets_).subspan(std::exchange(checked_, length_));
  if (AreUtf8(values_.view().data(), offsets)) return;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const std::string_view text =
        values_.view().substr(offsets[i - 1], offsets[i] - offsets[i - 1]);
    if (!IsUtf8(text)) Refuse(Datum::Text(text));
  }
}

std::shared_ptr<arrow::ArrayData> ArrowBuilder::Lend() {
  arrow::BufferVector buffers = {ValidityOf(length_, nulls_)};
  if (layout_ == Layout::kText || layout_ == Layout::kList) {
    buffers.push_back(arrow::Buffer::Wrap(offsets_));
  }
  if (layout_ == Layout::kBool) {
    buffers.push_back(BitsOf(values_.view()));
  } else if (!IsNested(field_.type.kind)) {
    buffers.push_back(std::make_shared<arrow::Buffer>(values_.view()));
  }
  arrow::ArrayDataVector children;
  for (ArrowBuilder& child : children_) children.push_back(child.Lend());
  if (field_.type.kind == FieldType::kMap) {
    children = {arrow::ArrayData::Make(type_->field(0)->type(), children_[0].length_, {nullptr},
                                       children, /*null_count=*/0)};
  }
  return arrow::ArrayData::Make(type_, length_, std::move(buffers), std::move(children),
                                std::ssize(nulls_));
}

void ArrowBuilder::Clear() {
  length_ = checked_ = 0;
  nulls_.clear();
  values_.Clear();
  offsets_.resize(1);
  for (ArrowBuilder& child : children_) child.Clear();
}

}  // namespace joist::formats
