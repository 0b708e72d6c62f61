#pragma once

// Avro's binary encoding of one record.

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/formats/avro_schema.h"
#include "joist/formats/varint.h"
#include "joist/model/row.h"

namespace joist::formats {

// Takes records from one block.
class AvroDecoder {
 public:
  explicit AvroDecoder(std::string_view block = {});

  // False when a string is not UTF-8; the next record can still be read. Throws BadBytes.
  bool Next(const AvroType& record, Row& row);
  bool empty() const { return cursor_.empty(); }

 private:
  void Decode(const AvroType& type, Value& value, int depth);
  void DecodeRecord(const AvroType& type, Row& row, int depth);
  void DecodeBytes(const AvroType& type, std::string_view bytes, Value& value);
  void DecodeUnion(const AvroType& type, Value& value, int depth);
  template <typename Items>
  void DecodeItems(const AvroType& type, Items& items, int depth);
  std::size_t TakeIndex(std::size_t count);
  void Charge(std::size_t bytes);

  ByteCursor cursor_;
  // Nulls and empty records take no bytes, so a few bytes could claim any number of them.
  std::int64_t values_left_;
  // One byte can stand for a long symbol, or for the row of a wide union.
  std::size_t record_bytes_ = 0;
  bool utf8_ = true;
};

// Appends a row that has the record's schema. Throws Error for a value that does not fit.
void EncodeAvro(const AvroType& record, const Row& row, std::string& out);

}  // namespace joist::formats
