#pragma once

// How the columns that a caller wants are found among those of a file.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/formats/reader.h"

namespace joist::formats {

// A name as it is compared: case-folded, without spaces around it.
std::string FoldName(std::string_view name);

// How well a file's name fits a column; lower is better. Each alternative name has two ranks:
// spelled exactly, and otherwise.
std::optional<int> RankOf(std::string_view name, const Column& column);

// The fields of a file, matched with the wanted columns.
struct Selection {
  std::vector<Column> columns;  // Never empty for want of a choice, and each has its type.
  std::vector<std::optional<std::size_t>> sources;  // For each column, its field in the file.
  std::vector<bool> found;
  Schema schema;
};

// Throws UsageError when a required column is missing, unless the file has no fields at all.
Selection Select(std::span<const Field> fields, const ReadOptions& options,
                 const std::string& path);

// Finds the columns that a key fills, in formats whose records name their own fields.
class ColumnIndex {
 public:
  struct Target {
    std::size_t column;
    int rank;
  };

  // With `exact`, a key fills only the column that has precisely its name.
  ColumnIndex(std::vector<Column> columns, bool exact);

  // Valid until the next call.
  const std::vector<Target>& Find(std::string_view key);

 private:
  std::vector<Column> columns_;
  bool exact_;
  std::map<std::string, std::vector<Target>, std::less<>> known_;
};

// Whether a field for which there is no column makes its record unusable.
inline bool RejectsOtherFields(const ReadOptions& options) {
  return options.columns.empty() || options.other_fields == OtherFields::kReject;
}

// The rejection of a record that has such a field.
Rejection UnknownField(std::string_view name);

// Sets a field to null where its record had no value for it.
OrRejection<void> SetAbsent(const Field& field, Value& value);

// Gives the wanted columns of a reader that yields the fields of its file.
std::unique_ptr<RowReader> Project(std::unique_ptr<RowReader> reader, const ReadOptions& options,
                                   const std::string& path);

}  // namespace joist::formats
