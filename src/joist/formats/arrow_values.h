#pragma once

// Between Arrow's columns and rows. For the Parquet reader and writer only.

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/units.h"
#include "joist/model/row.h"

namespace joist::formats {

// About how much is converted at a time. Arrow ends a page only between batches, so this bounds
// the pages of large values too.
inline constexpr std::int64_t kArrowBatchBytes = 512 * kKiB;

inline void Check(const arrow::Status& status) {
  if (!status.ok()) [[unlikely]] {
    throw Error(status.message());
  }
}

template <typename T>
T Check(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

// Arrow tells the class of an object by its type id.
template <typename T, typename Base>
T& As(Base& object) {
  return static_cast<T&>(object);
}

// Throws Error for a type that rows cannot hold.
FieldType FromArrow(const arrow::Field& field);
std::shared_ptr<arrow::Field> ToArrow(const Field& field);

// Overwrites `value` with one element. False when it holds a string that is not UTF-8.
bool ExtractValue(const arrow::Array& array, std::int64_t index, const FieldType& type,
                  Value& value);

// Appends to a builder of the type that ToArrow gives, and returns about how many bytes that took.
std::size_t AppendValue(const Value& value, const FieldType& type, const std::string& field,
                        arrow::ArrayBuilder& builder);

}  // namespace joist::formats
