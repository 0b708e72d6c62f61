#include "joist/model/bytes.h"

#include <utility>

#include "joist/base/error.h"

namespace joist {

void ByteWriter::Reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  auto data = std::make_unique_for_overwrite<char[]>(capacity);
  if (size_ > 0) std::memcpy(data.get(), data_.get(), size_);
  data_ = std::move(data);
  capacity_ = capacity;
}

void ByteReader::ThrowDamaged() {
  throw Error("an encoded element is damaged",
              {.help = "a custom coder's Decode must read exactly what its Encode wrote"});
}

}  // namespace joist
