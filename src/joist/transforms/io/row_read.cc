#include "joist/transforms/io/row_read.h"

#include "joist/exec/column_receiver.h"

namespace joist::internal {

formats::ReadOptions ToReadOptions(const ReadRowsOptions& options) {
  return {.columns = options.columns,
          .encoding = options.encoding,
          .max_line_bytes = options.max_line_bytes,
          .delimiter = options.delimiter,
          .quoting = options.quoting,
          .header = options.header,
          .comment = options.comment,
          .skip_filler_rows = false};
}

bool ReadAsColumns(const SourceFile& file, formats::RowReader& reader, bool keep_errors,
                   Output<Row>& out, Output<BadRecord>& errors, Context& context) {
  const exec::ColumnReceivers receivers(out.emitter(), reader.schema().size());
  if (out.emitter().receivers().empty() || !receivers.usable()) return false;
  if (!reader.UseColumns(receivers.reads())) return false;
  for (ColumnBatch batch;;) {
    context.ThrowIfCancelled();
    const formats::ReadStatus status = reader.NextColumns(batch);
    if (status == formats::ReadStatus::kEnd) return true;
    if (status == formats::ReadStatus::kRecord) {
      if (!batch.rows.empty()) receivers.Send(batch, context.meta());
    } else {
      Report(file, reader.line(), reader.rejection(), keep_errors, errors);
    }
  }
}

RowSource::RowSource(const ReadInput& input, RowFormat format, const ReadRowsOptions& options,
                     Schema wanted)
    : format_(format), options_(ToReadOptions(options)) {
  if (wanted.size() > 0) {
    if (!options.columns.empty()) throw UsageError("a struct's fields are its columns: name none");
    options_.columns = formats::ColumnsOf(wanted);
    options_.other_fields = formats::OtherFields::kSkipAll;
  }
  if (!input.listed.empty()) Resolve(input, options.types);
}

// Takes the schema from the first file that has one, which also finds a wrong column at once.
void RowSource::Resolve(const ReadInput& input, const std::map<std::string, FieldType>& types) {
  Pipeline& pipeline = input.files.pipeline();
  schema_ = pipeline.Once(pipeline.scope() + " schema", [&] {
    Schema schema;
    for (const SourceFile& file : input.listed) {
      const auto pin = Pin(file);
      const auto reader = format_.open(file.path, options_);
      schema = reader->schema();
      Row row;
      if (reader->Next(row) == formats::ReadStatus::kRecord) break;
    }
    std::vector<Field> fields(schema.fields().begin(), schema.fields().end());
    for (const auto& [name, type] : types) fields[schema.IndexOf(name)].type = type;
    return Schema(std::move(fields));
  });
  const bool whole_rows = options_.columns.empty();
  if (whole_rows && schema_.size() > 0) {
    options_.columns = formats::ColumnsOf(schema_);
    options_.other_fields = formats::OtherFields::kReject;
  }
  for (std::size_t i = 0; i < schema_.size(); ++i) {
    formats::Column& column = options_.columns[i];
    column.inherited = (whole_rows || !column.type) && !types.contains(column.name);
    column.type = schema_[i].type;
  }
}

std::vector<OffsetRange> RowSource::Split(const SourceFile& file, const Context& context) const {
  const OffsetRange whole{0, file.size};
  const std::int64_t piece = PieceBytes(file, context);
  if (format_.starts == nullptr) return whole.Split(piece);
  std::vector<OffsetRange> pieces = {whole};
  if (file.size <= piece || context.threads() == 1) return pieces;
  const auto pin = Pin(file);
  for (const std::int64_t start : format_.starts(file.path, options_, piece)) {
    if (start >= file.size) break;
    pieces.back().end = start;
    pieces.push_back({start, file.size});
  }
  return pieces;
}

std::unique_ptr<formats::RowReader> RowSource::Open(const SourceFile& file,
                                                    OffsetRange range) const {
  formats::ReadOptions options = options_;
  options.range = {.begin = static_cast<std::uint64_t>(range.begin),
                   .end = static_cast<std::uint64_t>(range.end),
                   .aligned = format_.starts != nullptr};
  const auto pin = Pin(file);
  return format_.open(file.path, options);
}

template FileRead<Row>::Outputs ExpandRead<Row>(const ReadInput&, RowFormat,
                                                const ReadRowsOptions&);

}  // namespace joist::internal
