#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/base/rejection.h"
#include "joist/base/units.h"
#include "joist/model/column_batch.h"
#include "joist/model/row.h"

namespace joist::formats {

// Why a reader rejects a record.
inline constexpr std::string_view kMalformed = "malformed";
inline constexpr std::string_view kBadEncoding = "bad_encoding";
inline constexpr std::string_view kTruncatedFile = "truncated_file";
inline constexpr std::string_view kLineTooLong = "line_too_long";
inline constexpr std::string_view kWrongType = "wrong_type";

// The most that one binary record, block or archive member may hold.
inline constexpr std::size_t kMaxRecordBytes = kGiB;
// How deep arrays, maps and rows may lie within each other.
inline constexpr int kMaxNesting = 100;

// The records that start at byte `begin` or later, and before `end`. Ranges that tile a file give
// each record once: a file that cannot be split belongs to the range that begins at 0.
struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
  // Whether both ends are known to be where records start. Quoted CSV and TFRecord are split only
  // at such places, since nothing in the middle of them marks one.
  bool aligned = false;
};

enum class ReadStatus { kRecord, kRejected, kEnd };

// A column that the caller wants.
struct Column {
  // Its name in the rows.
  std::string name;
  // What the file may call it, best first, in any letter case and with any spaces around.
  // Empty means `name`.
  std::vector<std::string> names;
  bool required = false;
  // Nullopt keeps the file's own type. A string takes any value exactly as it is written.
  std::optional<FieldType> type;
  // Whether `type` is only what another file had. If this file has types too, its text then does
  // not become anything else, nor anything else text.
  bool inherited = false;
};

// The type of a column that is wanted as exact text.
inline FieldType Text() { return FieldType{.kind = FieldType::kString, .nullable = true}; }

// One column for each field. Those that cannot be null are required.
std::vector<Column> ColumnsOf(Schema schema);

// What happens to a field that no wanted column has a place for.
enum class OtherFields {
  kSkipColumns,  // Skipped, except within a nested value, which must fit whole.
  kSkipAll,
  kReject,
};

struct ReadOptions {
  // The rows have exactly these fields, in this order. Empty means all of the file's.
  std::vector<Column> columns;
  OtherFields other_fields = OtherFields::kSkipColumns;
  ByteRange range;

  // Text formats.
  std::string encoding;  // Empty means UTF-8.
  std::size_t max_line_bytes = kMiB;

  // CSV and TSV.
  std::optional<char> delimiter;    // Nullopt tells it from the header.
  std::optional<bool> quoting;      // Nullopt means yes, except in TSV with an unquoted header.
  std::vector<std::string> header;  // The field names of a file that has no header line.
  char comment = 0;                 // Outside quotes, it and the rest of its line are left out.
  bool skip_filler_rows = true;     // Rows of bare separators, and repeats of the header.
};

// Streams the records of one file as rows. Not thread-safe.
// A fault of the whole file throws Error on opening; a fault of one record is a rejection.
class RowReader {
 public:
  virtual ~RowReader() = default;

  Schema schema() const { return schema_; }
  // Whether the file has the column at this index of the schema. In formats with no header, that
  // is judged from the first records, and a later one may still fill the column.
  bool found(std::size_t column) const { return found_[column]; }

  // Overwrites `row`, reusing its buffers. After a rejection its values are unspecified, and
  // reading goes on with the next record that can be found.
  [[nodiscard]] virtual ReadStatus Next(Row& row) = 0;
  // A format that is stored in columns can give them instead. Asked before the first record, this
  // tells whether NextColumns then takes the place of Next. Only these fields are read.
  virtual bool UseColumns(const FieldMask& /*fields*/) { return false; }
  // The batch is valid until the next call.
  [[nodiscard]] virtual ReadStatus NextColumns(ColumnBatch& /*batch*/) { return ReadStatus::kEnd; }
  // Why the last call gave kRejected.
  const Rejection& rejection() const { return rejection_; }
  // The line on which the last record starts, or its number in a binary file, from 1.
  // Zero in the later ranges of Avro and TFRecord files, where it is not known.
  virtual std::int64_t line() const = 0;

 protected:
  void SetSchema(Schema schema, std::vector<bool> found) {
    schema_ = schema;
    found_ = std::move(found);
  }
  void SetSchema(Schema schema) { SetSchema(schema, std::vector<bool>(schema.size(), true)); }

  ReadStatus Rejected(Rejection rejection) {
    rejection_ = std::move(rejection);
    return ReadStatus::kRejected;
  }
  ReadStatus Rejected(std::string_view cause, std::string detail) {
    return Rejected(Reject(cause, std::move(detail)).error());
  }

 private:
  Schema schema_;
  std::vector<bool> found_;
  Rejection rejection_;
};

}  // namespace joist::formats
