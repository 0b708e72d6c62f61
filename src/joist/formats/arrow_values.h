#pragma once

// Between Arrow's columns and rows. For the Parquet reader and writer only.

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/units.h"
#include "joist/formats/datums.h"
#include "joist/formats/text.h"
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

// Whether each of the strings that lie end to end between these offsets is UTF-8. One check of all
// is several times as fast as one of each.
template <typename Offset>
bool AreUtf8(const char* data, std::span<const Offset> offsets) {
  const Offset end = offsets.back();
  bool cuts_character = false;
  for (const Offset start : offsets) cuts_character |= start < end && (data[start] & 0xC0) == 0x80;
  return !cuts_character && IsUtf8({data + offsets.front(), data + end});
}

// Throws Error for a type that rows cannot hold.
FieldType FromArrow(const arrow::Field& field);
std::shared_ptr<arrow::Field> ToArrow(const Field& field);

// Overwrites `out` with the elements from `first` on, as views into the array and the pool. One
// that holds a string that is not UTF-8 becomes a Datum::kUndefined, and makes the result false.
bool Extract(const arrow::Array& array, std::int64_t first, const FieldType& type,
             std::span<Datum> out, DatumPool& pool);

}  // namespace joist::formats
