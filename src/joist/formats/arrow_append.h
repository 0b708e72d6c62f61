#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "joist/formats/decimal.h"
#include "joist/model/bytes.h"
#include "joist/model/column_batch.h"

namespace joist::formats {

// Gathers the values of one field in Arrow's layout. Unlike Arrow's builders it keeps its memory
// from one row group to the next, which spares a page fault for every 4 KB.
class ArrowBuilder {
 public:
  // `type` is what ToArrow gives for the field.
  ArrowBuilder(Field field, std::shared_ptr<arrow::DataType> type);

  // The bytes that each value takes, or 0 if that varies.
  std::size_t width() const { return width_; }

  // These throw Error for a value that does not fit. The first returns about the bytes it took.
  std::size_t Append(Datum value);
  void Append(const Datum* column, std::span<const ColumnBatch::Position> rows);

  // Throws Error unless the text that was appended since the last call is UTF-8.
  void CheckText();

  // The values so far, which it lends until the next change.
  std::shared_ptr<arrow::ArrayData> Lend();
  void Clear();

 private:
  enum class Layout { kBool, kInteger, kFloat, kDouble, kDigits, kText, kList, kRow };

  std::size_t AppendOther(Datum value);
  std::size_t AppendNested(Datum value);
  void AppendDigits(Datum value);
  // For a null, or for a field of a null row.
  void AppendGap();
  void EndItems(std::size_t end);
  [[noreturn]] void Refuse(Datum value) const;

  Field field_;
  std::shared_ptr<arrow::DataType> type_;
  Layout layout_;
  std::size_t width_ = 0;
  std::optional<DecimalType> decimal_;
  std::vector<ArrowBuilder> children_;

  std::int64_t length_ = 0;
  std::int64_t checked_ = 0;
  std::vector<std::int64_t> nulls_;
  ByteWriter values_;  // A byte for each bool.
  std::vector<std::int32_t> offsets_ = {0};
};

}  // namespace joist::formats
