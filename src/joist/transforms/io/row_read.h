#pragma once

// Reading any format of records as Rows or as a user's struct.

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "joist/formats/reader.h"
#include "joist/formats/text.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/io/file_read.h"

namespace joist {

// As formats::ReadOptions, with defaults for data that programs wrote.
struct ReadRowsOptions {
  // For Rows. Empty means all of the first file's; a later file must then have no others.
  std::vector<formats::Column> columns;
  std::string encoding;
  std::size_t max_line_bytes = 64 * kMiB;
  std::optional<char> delimiter;
  std::optional<bool> quoting;
  std::vector<std::string> header;
  char comment = 0;
  // For Rows: the types of some columns, in place of the files' own.
  std::map<std::string, FieldType> types;
};

template <typename T>
concept RowLike = std::same_as<T, Row> || HasSchema<T>;

namespace internal {

formats::ReadOptions ToReadOptions(const ReadRowsOptions& options);

// Reads all of a file as columns, if both its format and the steps after `out` can. Else false.
bool ReadAsColumns(const SourceFile& file, formats::RowReader& reader, bool keep_errors,
                   Output<Row>& out, Output<BadRecord>& errors, Context& context);

struct RowFormat {
  std::unique_ptr<formats::RowReader> (*open)(const std::string&, const formats::ReadOptions&);
  // Where records start, for a format that cannot be cut just anywhere. Else null.
  std::vector<std::uint64_t> (*starts)(const std::string&, const formats::ReadOptions&,
                                       std::uint64_t spacing) = nullptr;
};

// Opens pieces of files, with the same columns for all.
class RowSource {
 public:
  // `wanted` is the schema of a struct, or empty.
  RowSource(const ReadInput& input, RowFormat format, const ReadRowsOptions& options,
            Schema wanted);

  // Empty when it is only known file by file.
  Schema schema() const { return schema_; }
  std::vector<OffsetRange> Split(const SourceFile& file, const Context& context) const;
  std::unique_ptr<formats::RowReader> Open(const SourceFile& file, OffsetRange range) const;

 private:
  void Resolve(const ReadInput& input, const std::map<std::string, FieldType>& types);

  RowFormat format_;
  formats::ReadOptions options_;
  Schema schema_;
};

template <RowLike T>
struct ReadRowsFn {
  OffsetRange InitialRestriction(const SourceFile& file) const { return {0, file.size}; }

  std::vector<OffsetRange> SplitRestriction(const SourceFile& file, const OffsetRange&,
                                            Context& context) const {
    return source.Split(file, context);
  }

  void Process(const SourceFile& file, Tracker<OffsetRange>& tracker, Output<T>& out,
               Output<BadRecord>& errors, Context& context) {
    const std::unique_ptr<formats::RowReader> reader = source.Open(file, tracker.restriction());
    if constexpr (std::same_as<T, Row>) {
      const bool declared = reader->schema() == source.schema();
      if (declared && ReadAsColumns(file, *reader, keep_errors, out, errors, context)) return;
    }
    for (;;) {
      context.ThrowIfCancelled();
      const formats::ReadStatus status = reader->Next(Target(out));
      if (status == formats::ReadStatus::kEnd) return;
      if (status == formats::ReadStatus::kRejected) [[unlikely]] {
        Report(file, reader->line(), reader->rejection(), keep_errors, errors);
      } else if (const OrRejection<void> taken = Take(out.Slot())) {
        out.Commit();
      } else {
        Report(file, reader->line(), taken.error(), keep_errors, errors);
      }
    }
  }

  Row& Target([[maybe_unused]] Output<T>& out) {
    if constexpr (std::same_as<T, Row>) return out.Slot();
    return row;
  }

  // A field may be narrower than its type in the schema, as an unsigned integer is.
  OrRejection<void> Take([[maybe_unused]] T& slot) {
    if constexpr (HasSchema<T>) {
      try {
        std::size_t index = 0;
        ForEachField(slot, [&]<typename F>(std::string_view, F& field) {
          const Value& value = row[index++];
          if constexpr (std::same_as<F, std::string>) {
            formats::Overwrite(field, value.AsString());
          } else {
            FromValue(value, field);
          }
        });
      } catch (const Error& error) {
        return Reject(formats::kWrongType, error.message());
      }
    }
    return {};
  }

  RowSource source;
  bool keep_errors;
  Row row;
};

template <RowLike T>
FileRead<T>::Outputs ExpandRead(const ReadInput& input, RowFormat format,
                                const ReadRowsOptions& options) {
  Schema wanted;
  if constexpr (HasSchema<T>) wanted = SchemaOf<T>();
  const RowSource source(input, format, options, wanted);
  auto outputs = ApplyDoFn(input.files, ReadRowsFn<T>{source, input.keep_errors});
  if constexpr (std::same_as<T, Row>) std::get<0>(outputs).WithSchema(source.schema());
  return outputs;
}

extern template FileRead<Row>::Outputs ExpandRead<Row>(const ReadInput&, RowFormat,
                                                       const ReadRowsOptions&);

template <RowLike T>
FileRead<T> ReadRows(std::string name, std::string pattern, RowFormat format,
                     ReadRowsOptions options) {
  return {std::move(name), std::move(pattern),
          [format, options = std::move(options)](const ReadInput& input) {
            return ExpandRead<T>(input, format, options);
          }};
}

}  // namespace internal
}  // namespace joist
