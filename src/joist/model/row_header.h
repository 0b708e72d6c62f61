#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "joist/model/bytes.h"

namespace joist {

// What Beam's row encoding puts before the fields: their count, and a bitmap of the null ones.
class RowHeader {
 public:
  template <typename IsNull>
  static void Write(std::size_t fields, const IsNull& is_null, ByteWriter& out) {
    out.Varint(fields);
    std::size_t used = fields;
    while (used > 0 && !is_null(used - 1)) --used;
    out.Varint((used + 7) / 8);
    for (std::size_t first = 0; first < used; first += 8) {
      unsigned bits = 0;
      for (std::size_t i = first; i < used && i < first + 8; ++i) {
        bits |= unsigned{is_null(i)} << (i % 8);
      }
      out.Byte(static_cast<std::uint8_t>(bits));
    }
  }

  // Fields beyond those that were written count as null.
  RowHeader(ByteReader& in, std::size_t fields) : written_(in.Varint()), nulls_(in.Sized()) {
    if (written_ > fields) ByteReader::ThrowDamaged();
  }

  bool IsNull(std::size_t field) const {
    return field >= written_ ||
           (field / 8 < nulls_.size() && ((nulls_[field / 8] >> (field % 8)) & 1) != 0);
  }

 private:
  std::size_t written_;
  std::string_view nulls_;
};

}  // namespace joist
