#pragma once

// The values in a ColumnBatch. One of a nested type is either a Datum::kHeld, or a list, dict or
// row of further Datums, with a row's fields all there and in order. These functions take both.

#include <cstddef>
#include <memory_resource>
#include <span>

#include "joist/formats/text.h"
#include "joist/model/bytes.h"
#include "joist/model/column_batch.h"

namespace joist::formats {

// Holds what the Datums of one batch point to.
class DatumPool {
 public:
  // For the caller to fill.
  std::span<Datum> Items(std::size_t count) {
    return {static_cast<Datum*>(memory_.allocate(count * sizeof(Datum), alignof(Datum))), count};
  }
  Datum Keep(std::string_view text);
  void Reset() { memory_.release(); }

 private:
  std::pmr::monotonic_buffer_resource memory_{32 << 10};
};

// The parts of a nested value that is not null: an array's items, a map's keys and values in turn,
// or a row's fields.
class Parts {
 public:
  // Throws Error if the value is not of that type.
  Parts(Datum value, const FieldType& type) : value_(value), type_(type) {
    size_ = value.kind == Datum::kList && type.kind == FieldType::kArray ? value.size : Count();
  }

  std::size_t size() const { return size_; }
  const FieldType& type(std::size_t index) const {
    if (type_.kind == FieldType::kRow) return type_.schema[index].type;
    return type_.children[type_.kind == FieldType::kMap ? index % 2 : 0];
  }
  Datum operator[](std::size_t index) const {
    if (value_.kind == Datum::kHeld) return Datum::Of(Held(index), type(index));
    return value_.as.first[value_.kind == Datum::kRow ? 2 * index + 1 : index];
  }

 private:
  std::size_t Count() const;
  const Value& Held(std::size_t index) const;

  Datum value_;
  const FieldType& type_;
  std::size_t size_;
};

void AssignNested(Datum value, const FieldType& type, Value& out);

// Overwrites `out`, reusing its buffers. Unlike expr::Store, it converts nothing.
inline void Assign(Datum value, const FieldType& type, Value& out) {
  if (value.is_text()) {
    Overwrite(out.Mutable<std::string>(), value.text());
  } else if (value.kind == Datum::kInt) {
    out.Mutable<std::int64_t>() = value.integer();
  } else if (value.kind == Datum::kFloat) {
    out.Mutable<double>() = value.number();
  } else if (value.is_none()) {
    out.Mutable<std::monostate>();
  } else if (value.kind == Datum::kBool) {
    out.Mutable<bool>() = value.integer() != 0;
  } else {
    AssignNested(value, type, out);
  }
}

// Overwrites `row` with one of a batch that has all its columns.
void Assemble(const ColumnBatch& batch, ColumnBatch::Position position, Schema schema, Row& row);

// Bytes that pass between the steps of one job, made for speed rather than for size. The text in
// what Unpack gives points into them.
void Pack(Datum value, const FieldType& type, ByteWriter& out);
Datum Unpack(ByteReader& in, const FieldType& type, DatumPool& pool);

}  // namespace joist::formats
