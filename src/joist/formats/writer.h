#pragma once

#include "joist/model/row.h"

namespace joist::formats {

// Streams rows of one schema to an output stream, which must outlive it. Not thread-safe.
// Throws Error for a value that does not fit its field; the output is then unusable.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  virtual void Write(const Row& row) = 0;
  // Writes what is buffered and the format's ending. The caller closes the stream.
  virtual void Finish() = 0;
};

}  // namespace joist::formats
