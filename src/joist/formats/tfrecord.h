#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/formats/input.h"
#include "joist/formats/reader.h"
#include "joist/formats/writer.h"
#include "joist/storage/file_system.h"

namespace joist::formats {

// Writes one payload with its length and checksums.
void WriteTfRecord(std::string_view payload, storage::OutputStream& out);

// Whether these bytes begin with a length and its checksum.
bool StartsWithTfRecord(std::string_view head);

// Reads payloads and verifies them. Nothing can be found after a damaged length.
class TfRecordReader {
 public:
  explicit TfRecordReader(const std::string& path, ByteRange range = {});

  // The payload is valid until the next call.
  [[nodiscard]] ReadStatus Next(std::string_view& payload);
  const Rejection& rejection() const { return rejection_; }
  // The number of the last record, from 1. Zero in a later range.
  std::int64_t line() const { return numbered_ ? count_ : 0; }

 private:
  ReadStatus Stop(std::string_view cause, std::string_view fault);

  Input input_;
  Rejection rejection_;
  std::int64_t count_ = 0;
  std::uint64_t end_;
  std::uint64_t record_offset_ = 0;
  bool numbered_;
};

// Places about `spacing` bytes apart at which ranges are aligned.
std::vector<std::uint64_t> TfRecordStarts(const std::string& path, std::uint64_t spacing);

// What keeps a row from being written as a tf.Example, if anything does.
std::optional<std::string> WhyNotAnExample(const Row& row);

// Appends a row as a tf.Example, one feature a field. Null is left out, floats have 32 bits, and
// what is neither a scalar nor a list of them is JSON text. Throws Error for a list with a null.
void AppendExample(const Row& row, std::string& out);

// Reads a file of tf.Examples. Columns without a type get theirs from the first records: int64,
// float or bytes, or an array of them where a feature does not always hold one value.
std::unique_ptr<RowReader> OpenTfRecord(const std::string& path, const ReadOptions& options = {});

// Writes each row as a tf.Example.
std::unique_ptr<RowWriter> MakeTfRecordWriter(storage::OutputStream& out);

}  // namespace joist::formats
