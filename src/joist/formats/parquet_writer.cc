#include <arrow/array/builder_base.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/table_builder.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <utility>

#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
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

class ParquetWriter final : public RowWriter {
 public:
  ParquetWriter(storage::OutputStream& out, Schema schema, const ParquetWriteOptions& options)
      : out_(std::make_shared<ArrowOutput>(out)),
        schema_(schema),
        row_group_bytes_(std::min(options.row_group_bytes, kMaxRecordBytes)) {
    arrow::FieldVector fields;
    for (const Field& field : schema.fields()) fields.push_back(ToArrow(field));
    auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : options.metadata) metadata->Append(key, value);
    const auto arrow_schema = arrow::schema(std::move(fields), std::move(metadata));
    builder_ = Check(arrow::RecordBatchBuilder::Make(arrow_schema, arrow::system_memory_pool(),
                                                     /*initial_capacity=*/64));
    auto file = parquet::arrow::FileWriter::Open(
        *arrow_schema, arrow::system_memory_pool(), out_,
        PropertiesFor(*arrow_schema, options.codec),
        parquet::ArrowWriterProperties::Builder().store_schema()->build());
    out_->Check(file.status());
    file_ = std::move(*file);
  }
  ~ParquetWriter() override { out_->Detach(); }

  void Write(const Row& row) override {
    CheckSchema(row, schema_);
    const std::span<const Field> fields = schema_.fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      batch_bytes_ += AppendValue(row[i], fields[i].type, fields[i].name,
                                  *builder_->GetField(static_cast<int>(i)));
    }
    if (group_bytes_ + batch_bytes_ >= row_group_bytes_) {
      EndRowGroup();
    } else if (batch_bytes_ >= kArrowBatchBytes) {
      EndBatch();
    }
  }

  void Finish() override {
    EndRowGroup();
    out_->Check(file_->Close());
  }

 private:
  void EndBatch() {
    if (batch_bytes_ > 0) batches_.push_back(Check(builder_->Flush()));
    group_bytes_ += std::exchange(batch_bytes_, 0);
  }

  void EndRowGroup() {
    EndBatch();
    if (batches_.empty()) return;
    const auto table = Check(arrow::Table::FromRecordBatches(batches_));
    out_->Check(file_->WriteTable(*table, table->num_rows()));
    batches_.clear();
    group_bytes_ = 0;
  }

  std::shared_ptr<ArrowOutput> out_;
  Schema schema_;
  std::size_t row_group_bytes_;
  std::unique_ptr<arrow::RecordBatchBuilder> builder_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
  arrow::RecordBatchVector batches_;
  std::size_t batch_bytes_ = 0;
  std::size_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> MakeParquetWriter(storage::OutputStream& out, Schema schema,
                                             const ParquetWriteOptions& options) {
  return std::make_unique<ParquetWriter>(out, schema, options);
}

}  // namespace joist::formats
