#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/formats/arrow_append.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/column_writer.h"
#include "joist/formats/convert.h"
#include "joist/formats/parquet.h"

namespace joist::formats {
namespace {

class ArrowOutput final : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(storage::OutputStream& out) : out_(&out) {}

  // Arrow writes a footer when its writer is destroyed, which would make half a file look whole.
  void Detach() { out_ = nullptr; }

  // Rethrows the stream's own error, where that is what failed.
  void Check(const arrow::Status& status) const {
    if (failure_) std::rethrow_exception(failure_);
    formats::Check(status);
  }

  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (out_ != nullptr) out_->Write({static_cast<const char*>(data), std::size_t(size)});
      position_ += size;
      return {};
    } catch (const Error& error) {
      failure_ = std::current_exception();
      return arrow::Status::IOError(error.message());
    }
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

 private:
  storage::OutputStream* out_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
};

arrow::Compression::type CodecNamed(const std::string& name) {
  if (name == "none") return arrow::Compression::UNCOMPRESSED;
  if (name == "snappy") return arrow::Compression::SNAPPY;
  if (name == "gzip") return arrow::Compression::GZIP;
  if (name == "zstd") return arrow::Compression::ZSTD;
  throw UsageError(Formatted("the Parquet codec \"{}\" is not supported", name),
                   {.help = "the codecs are none, snappy, gzip and zstd"});
}

std::shared_ptr<parquet::WriterProperties> PropertiesFor(const arrow::Schema& schema,
                                                         const std::string& codec) {
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(arrow::system_memory_pool())
      ->compression(CodecNamed(codec))
      ->data_pagesize(kArrowBatchBytes / 2)
      // A column with more distinct values than this gains little, and hashing them is slow.
      ->dictionary_pagesize_limit(128 * kKiB)
      ->enable_page_checksum();
  std::shared_ptr<parquet::SchemaDescriptor> columns;
  Check(parquet::arrow::ToParquetSchema(&schema, *builder.build(), &columns));
  for (int i = 0; i < columns->num_columns(); ++i) {
    const parquet::ColumnDescriptor& column = *columns->Column(i);
    if (column.physical_type() != parquet::Type::BYTE_ARRAY || column.logical_type()->is_string()) {
      continue;
    }
    builder.compression(column.path(), arrow::Compression::UNCOMPRESSED)
        ->disable_dictionary(column.path())
        ->disable_statistics(column.path());
  }
  return builder.build();
}

class ParquetWriter final : public ColumnWriter {
 public:
  ParquetWriter(storage::OutputStream& out, Schema schema, const ParquetWriteOptions& options)
      : out_(std::make_shared<ArrowOutput>(out)),
        schema_(schema),
        row_group_bytes_(std::min(options.row_group_bytes, kMaxRecordBytes)) {
    arrow::FieldVector fields;
    for (const Field& field : schema.fields()) {
      const auto type = fields.emplace_back(ToArrow(field))->type();
      const std::size_t width = builders_.emplace_back(field, type).width();
      fixed_bytes_ += width;
      (width > 0 ? fixed_ : varying_).push_back(builders_.size() - 1);
    }
    auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : options.metadata) metadata->Append(key, value);
    arrow_schema_ = arrow::schema(std::move(fields), std::move(metadata));
    auto file = parquet::arrow::FileWriter::Open(
        *arrow_schema_, arrow::system_memory_pool(), out_,
        PropertiesFor(*arrow_schema_, options.codec),
        parquet::ArrowWriterProperties::Builder().store_schema()->build());
    out_->Check(file.status());
    file_ = std::move(*file);
  }
  ~ParquetWriter() override { out_->Detach(); }

  void Write(const Row& row) override {
    CheckSchema(row, schema_);
    for (std::size_t i = 0; i < builders_.size(); ++i) {
      bytes_ += builders_[i].Append(Datum::Of(row[i], schema_[i].type));
    }
    CheckText();
    EndRows(1);
  }

  // Fields whose size varies go row by row, since any of their values may fill a batch.
  void WriteColumns(const ColumnBatch& batch) override {
    for (std::span rows = batch.rows; !rows.empty();) {
      const std::size_t full = std::min(row_group_bytes_, batch_full_);
      std::size_t count = 0;
      std::size_t bytes = bytes_;
      do {
        for (const std::size_t i : varying_)
          bytes += builders_[i].Append(batch.columns[i][rows[count]]);
        bytes += fixed_bytes_;
      } while (++count < rows.size() && bytes < full);
      for (const std::size_t i : fixed_) builders_[i].Append(batch.columns[i], rows.first(count));
      bytes_ = bytes;
      rows = rows.subspan(count);
      CheckText();
      EndRows(count);
    }
  }

  void Finish() override {
    EndRowGroup();
    out_->Check(file_->Close());
  }

 private:
  void CheckText() {
    for (const std::size_t i : varying_) builders_[i].CheckText();
  }

  void EndRows(std::size_t count) {
    rows_ += static_cast<std::int64_t>(count);
    if (bytes_ >= row_group_bytes_) return EndRowGroup();
    if (bytes_ < batch_full_) return;
    batch_starts_.push_back(rows_);
    batch_full_ = bytes_ + kArrowBatchBytes;
  }

  void EndRowGroup() {
    if (bytes_ == 0) return;
    arrow::ArrayDataVector columns;
    for (ArrowBuilder& builder : builders_) columns.push_back(builder.Lend());
    const auto all = arrow::RecordBatch::Make(arrow_schema_, rows_, std::move(columns));
    arrow::RecordBatchVector batches;
    if (batch_starts_.back() < rows_) batch_starts_.push_back(rows_);
    for (std::size_t i = 1; i < batch_starts_.size(); ++i) {
      batches.push_back(all->Slice(batch_starts_[i - 1], batch_starts_[i] - batch_starts_[i - 1]));
    }
    out_->Check(file_->WriteTable(*Check(arrow::Table::FromRecordBatches(batches)), rows_));
    for (ArrowBuilder& builder : builders_) builder.Clear();
    rows_ = 0;
    bytes_ = 0;
    batch_starts_.resize(1);
    batch_full_ = kArrowBatchBytes;
  }

  std::shared_ptr<ArrowOutput> out_;
  Schema schema_;
  std::size_t row_group_bytes_;
  std::vector<ArrowBuilder> builders_;
  std::vector<std::size_t> fixed_;  // The fields whose values have one size, and the others.
  std::vector<std::size_t> varying_;
  std::size_t fixed_bytes_ = 0;
  std::shared_ptr<arrow::Schema> arrow_schema_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;

  // The open row group.
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
  std::vector<std::int64_t> batch_starts_ = {0};
  std::size_t batch_full_ = kArrowBatchBytes;
};

}  // namespace

std::unique_ptr<RowWriter> MakeParquetWriter(storage::OutputStream& out, Schema schema,
                                             const ParquetWriteOptions& options) {
  return std::make_unique<ParquetWriter>(out, schema, options);
}

}  // namespace joist::formats
