#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/columns.h"
#include "joist/formats/parquet.h"
#include "joist/formats/parquet_column.h"

namespace joist::formats {
namespace {

constexpr std::int64_t kMaxBatchRows = 4096;

class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowInput(const std::string& path) : file_(storage::FileSystemFor(path).Open(path)) {}

  // A failure to read the file, as opposed to a fault in what it holds, ends the job.
  void RethrowFailure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  arrow::Result<std::int64_t> ReadAt(std::int64_t at, std::int64_t size, void* out) override {
    try {
      return static_cast<std::int64_t>(
          file_->ReadAt(at, {static_cast<char*>(out), static_cast<std::size_t>(size)}));
    } catch (const Error& error) {
      failure_ = std::current_exception();
      return arrow::Status::IOError(error.message());
    }
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t at,
                                                       std::int64_t size) override {
    size = std::min<std::int64_t>(size, file_->size());
    ARROW_ASSIGN_OR_RAISE(auto buffer,
                          arrow::AllocateResizableBuffer(size, arrow::system_memory_pool()));
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(at, size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(size));
    return buffer;
  }
  arrow::Result<std::int64_t> GetSize() override { return file_->size(); }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

  // Parquet is read by position alone.
  arrow::Result<std::int64_t> Read(std::int64_t, void*) override { return Unused(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t) override { return Unused(); }
  arrow::Result<std::int64_t> Tell() const override { return Unused(); }
  arrow::Status Seek(std::int64_t) override { return Unused(); }

 private:
  static arrow::Status Unused() { return arrow::Status::NotImplemented("sequential reading"); }

  std::unique_ptr<storage::InputFile> file_;
  std::exception_ptr failure_;
};

std::unique_ptr<parquet::arrow::FileReader> OpenFile(const std::shared_ptr<ArrowInput>& input) {
  parquet::ReaderProperties pages(arrow::system_memory_pool());
  pages.enable_buffered_stream();
  pages.set_buffer_size(64 * kKiB);
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties batches(/*use_threads=*/false);
  batches.set_pre_buffer(false);
  // Nanoseconds would overflow outside the years 1677 to 2262.
  batches.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  parquet::arrow::FileReaderBuilder builder;
  Check(builder.Open(input, pages));
  return Check(builder.memory_pool(arrow::system_memory_pool())->properties(batches)->Build());
}

void AddLeaves(const parquet::arrow::SchemaField& field, int depth, std::vector<int>& leaves) {
  if (depth > kMaxNesting) throw Error(Formatted("it nests deeper than {} levels", kMaxNesting));
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) AddLeaves(child, depth + 1, leaves);
}

class ParquetReader final : public RowReader {
 public:
  ParquetReader(const std::string& path, const ReadOptions& options)
      : input_(std::make_shared<ArrowInput>(path)), range_(options.range) {
    try {
      file_ = OpenFile(input_);
      metadata_ = file_->parquet_reader()->metadata();
      ChooseColumns(path, options);
    } catch (const UsageError&) {
      throw;
    } catch (const std::exception& error) {
      input_->RethrowFailure();
      throw Error(Formatted("cannot read {} as Parquet", path), {.cause = error.what()});
    }
  }

  ReadStatus Next(Row& row) override {
    if (const ReadStatus status = Fill(); status != ReadStatus::kRecord) return status;
    const std::int64_t index = index_++;
    line_ = ++rows_before_;
    row.Reuse(schema());
    const std::span<const Field> fields = schema().fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!ExtractValue(*arrays_[i], index, fields[i].type, row[i])) return NotUtf8(i);
    }
    return ReadStatus::kRecord;
  }

  bool UseColumns(const FieldMask& fields) override {
    leaves_.clear();
    columns_.resize(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!fields[i]) continue;
      const parquet::arrow::SchemaField& field = file_->manifest().schema_fields[chosen_[i]];
      View& view = views_.emplace_back(i, std::vector<Datum>(ColumnBatch::kCapacity));
      columns_[i] = view.values.data();
      if (field.is_leaf() &&
          FlatColumn::CanRead(*metadata_->schema()->Column(field.column_index))) {
        view.flat_leaf = field.column_index;
      } else {
        AddLeaves(field, 0, leaves_);
      }
    }
    return true;
  }

  // A batch leaves out its bad rows, which the next calls reject one by one.
  ReadStatus NextColumns(ColumnBatch& batch) override {
    if (!faults_.empty()) {
      const auto fault = faults_.extract(faults_.begin());
      line_ = fault.key();
      return NotUtf8(fault.mapped());
    }
    if (const ReadStatus status = Fill(); status != ReadStatus::kRecord) return status;
    const std::size_t count = std::min<std::size_t>(batch_rows_ - index_, ColumnBatch::kCapacity);
    try {
      ReadViews(count);
    } catch (const std::exception& error) {
      return LoseRowGroup(error);
    }
    batch = {columns_, ColumnBatch::FirstRows(count)};
    if (!faults_.empty()) {
      good_rows_.assign(batch.rows.begin(), batch.rows.end());
      std::erase_if(good_rows_, [&](auto row) { return faults_.contains(rows_before_ + row + 1); });
      batch.rows = good_rows_;
    }
    index_ += static_cast<std::int64_t>(count);
    line_ = rows_before_ += static_cast<std::int64_t>(count);
    return ReadStatus::kRecord;
  }

  std::int64_t line() const override { return line_; }

 private:
  // A column that NextColumns gives: a flat one, or else the next of the arrays.
  struct View {
    std::size_t field;
    std::vector<Datum> values;
    std::optional<int> flat_leaf;
    std::unique_ptr<FlatColumn> flat;
    std::vector<Value> storage;
  };

  void ReadViews(std::size_t count) {
    for (auto array = arrays_.begin(); View& view : views_) {
      const std::span<Datum> values = std::span(view.values).first(count);
      if (view.flat ? view.flat->Read(values) : Extract(**array++, view, values)) continue;
      for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        if (values[i].kind == Datum::kUndefined) faults_.emplace(rows_before_ + i + 1, view.field);
      }
    }
  }

  // As FlatColumn::Read.
  bool Extract(const arrow::Array& array, View& view, std::span<Datum> values) const {
    const FieldType& type = schema()[view.field].type;
    view.storage.resize(ColumnBatch::kCapacity);
    bool all_valid = true;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const bool valid = ExtractValue(array, index_ + i, type, view.storage[i]);
      values[i] = valid ? Datum::Of(view.storage[i], type) : Datum{Datum::kUndefined};
      all_valid = all_valid && valid;
    }
    return all_valid;
  }

  // Gives kRecord once the batch has a row at `index_`.
  ReadStatus Fill() {
    while (index_ == batch_rows_) {
      try {
        if (!NextBatch()) return ReadStatus::kEnd;
      } catch (const std::exception& error) {
        return LoseRowGroup(error);
      }
    }
    return ReadStatus::kRecord;
  }

  ReadStatus LoseRowGroup(const std::exception& error) {
    input_->RethrowFailure();
    faults_.clear();
    index_ = batch_rows_;
    line_ = std::exchange(rows_before_, group_end_) + 1;
    return Rejected(kMalformed,
                    Formatted("rows {} to {} are lost: {}", line_, group_end_, error.what()));
  }

  ReadStatus NotUtf8(std::size_t field) {
    return Rejected(kBadEncoding, Formatted("\"{}\" is not valid UTF-8", schema()[field].name));
  }

  void ChooseColumns(const std::string& path, const ReadOptions& options) {
    const auto& all = file_->manifest().schema_fields;
    std::vector<Field> names;
    names.reserve(all.size());
    for (const auto& field : all) names.push_back({field.field->name(), Text()});
    std::set<std::size_t> chosen;
    for (const auto source : Select(names, options, path).sources) {
      if (source) chosen.insert(*source);
    }
    std::vector<Field> fields;
    for (const std::size_t i : chosen) {
      chosen_.push_back(i);
      AddLeaves(all[i], 0, leaves_);
      fields.push_back({names[i].name, FromArrow(*all[i].field)});
    }
    SetSchema(Schema(std::move(fields)));
  }

  bool NextBatch() {
    index_ = batch_rows_ = 0;
    arrays_.clear();
    if (rows_before_ >= group_end_) return NextRowGroup();
    if (leaves_.empty()) {
      batch_rows_ = std::min(group_end_ - rows_before_, batch_size_);
      return true;
    }
    const std::shared_ptr<arrow::RecordBatch> batch = Check(batches_->Next());
    if (!batch) throw Error("the row group ends early");
    Check(batch->Validate());
    arrays_ = batch->columns();
    batch_rows_ = batch->num_rows();
    return true;
  }

  bool NextRowGroup() {
    while (next_group_ < metadata_->num_row_groups()) {
      const int index = next_group_++;
      const auto group = metadata_->RowGroup(index);
      rows_before_ = group_end_;
      group_end_ += group->num_rows();
      if (group->num_rows() <= 0 || !InRange(*group)) {
        rows_before_ = group_end_;
        continue;
      }
      std::int64_t bytes = 0;
      for (const int leaf : leaves_) bytes += group->ColumnChunk(leaf)->total_uncompressed_size();
      const auto pages = file_->parquet_reader()->RowGroup(index);
      for (View& view : views_) {
        if (!view.flat_leaf) continue;
        bytes += group->ColumnChunk(*view.flat_leaf)->total_uncompressed_size();
        view.flat = FlatColumn::Open(*pages, *view.flat_leaf);
      }
      const std::int64_t row_bytes = std::max<std::int64_t>(1, bytes / group->num_rows());
      batch_size_ = std::clamp<std::int64_t>(kArrowBatchBytes / row_bytes, 1, kMaxBatchRows);
      file_->set_batch_size(batch_size_);
      if (!leaves_.empty()) batches_ = Check(file_->GetRecordBatchReader({index}, leaves_));
      return true;
    }
    return false;
  }

  bool InRange(const parquet::RowGroupMetaData& group) const {
    const std::uint64_t start = std::clamp<std::int64_t>(
        group.num_columns() == 0 ? 0 : group.ColumnChunk(0)->data_page_offset(), 0,
        Check(input_->GetSize()) - 1);
    return start >= range_.begin && start < range_.end;
  }

  std::shared_ptr<ArrowInput> input_;
  ByteRange range_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<std::size_t> chosen_;  // The file's field for each of the schema's.
  std::vector<int> leaves_;          // Those that Arrow reads.
  std::vector<View> views_;
  std::vector<const Datum*> columns_;
  std::map<std::int64_t, std::size_t> faults_;  // The field that is not UTF-8, by row.
  std::vector<ColumnBatch::Position> good_rows_;
  std::int64_t batch_size_ = 0;
  int next_group_ = 0;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  arrow::ArrayVector arrays_;
  std::int64_t index_ = 0;
  std::int64_t batch_rows_ = 0;
  std::int64_t rows_before_ = 0;  // In the file, before the next row.
  std::int64_t group_end_ = 0;
  std::int64_t line_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> OpenParquet(const std::string& path, const ReadOptions& options) {
  return Project(std::make_unique<ParquetReader>(path, options), options, path);
}

}  // namespace joist::formats
