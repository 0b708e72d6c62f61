#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>
#include <vector>

#include "joist/base/format.h"
#include "joist/formats/arrow_values.h"
#include "joist/formats/columns.h"
#include "joist/formats/datums.h"
#include "joist/formats/parquet.h"
#include "joist/formats/parquet_column.h"

namespace joist::formats {
namespace {

// A table of many columns gets short batches.
constexpr std::size_t kBatchValues = 64 * ColumnBatch::kCapacity;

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

// Other programs put a thousand pictures in one page of Parquet, and each such page gets new
// memory. In pages of 4 KB, the faults would take longer than the reading.
class PagePool final : public arrow::ProxyMemoryPool {
 public:
  static PagePool* Get() {
    static auto* const pool = new PagePool();
    return pool;
  }

  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    constexpr std::int64_t kHugePage = 2 * kMiB;
    const bool huge = size >= 2 * kHugePage;
    ARROW_RETURN_NOT_OK(ProxyMemoryPool::Allocate(size, huge ? kHugePage : alignment, out));
    if (huge) madvise(*out, size - size % kHugePage, MADV_HUGEPAGE);
    return {};
  }

 private:
  PagePool() : ProxyMemoryPool(arrow::system_memory_pool()) {}
};

std::unique_ptr<parquet::arrow::FileReader> OpenFile(const std::shared_ptr<ArrowInput>& input) {
  parquet::ReaderProperties pages(PagePool::Get());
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
    if (columns_.size() != schema().size()) UseColumns(FieldMask(schema().size(), true));
    if (index_ == count_) {
      if (const ReadStatus status = NextBatch(); status != ReadStatus::kRecord) return status;
    }
    const ColumnBatch::Position position = index_++;
    line_ = rows_read_ - count_ + index_;
    if (const auto field = FieldNotUtf8(position)) return NotUtf8(*field);
    Assemble({columns_}, position, schema(), row);
    return ReadStatus::kRecord;
  }

  bool UseColumns(const FieldMask& fields) override {
    columns_.resize(fields.size());
    const std::size_t count = std::max<std::size_t>(std::ranges::count(fields, true), 1);
    capacity_ =
        std::clamp<std::size_t>(std::bit_floor(kBatchValues / count), 16, ColumnBatch::kCapacity);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i]) views_.emplace_back(i, std::vector<Datum>(capacity_));
    }
    return true;
  }

  // A batch ends before a bad row, which the next call rejects.
  ReadStatus NextColumns(ColumnBatch& batch) override {
    if (index_ == count_) {
      if (const ReadStatus status = NextBatch(); status != ReadStatus::kRecord) return status;
    }
    const ColumnBatch::Position first = index_++;
    const auto field = FieldNotUtf8(first);
    if (valid_) index_ = count_;
    while (!field && index_ < count_ && !FieldNotUtf8(index_)) ++index_;
    line_ = rows_read_ - count_ + index_;
    batch = {columns_, ColumnBatch::FirstRows(index_).subspan(first)};
    return field ? NotUtf8(*field) : ReadStatus::kRecord;
  }

  std::int64_t line() const override { return line_; }

 private:
  // A field that is read. The values from `next` on have not been in a batch yet.
  struct View {
    std::size_t field;
    std::vector<Datum> values;
    std::unique_ptr<ParquetColumn> column;
    ParquetColumn::Values read;
    std::size_t next = 0;
  };

  ReadStatus NextBatch() {
    index_ = count_ = 0;
    try {
      if (rows_read_ >= group_end_ && !NextRowGroup()) return ReadStatus::kEnd;
      ReadViews();
      return ReadStatus::kRecord;
    } catch (const std::exception& error) {
      input_->RethrowFailure();
      line_ = std::exchange(rows_read_, group_end_) + 1;
      return Rejected(kMalformed,
                      Formatted("rows {} to {} are lost: {}", line_, group_end_, error.what()));
    }
  }

  // A batch ends where a page of any column does, so that its strings can stay in their pages.
  // All columns then read up to the same row, or their ends would stay apart.
  void ReadViews() {
    const auto wanted = std::min<std::size_t>(group_end_ - rows_read_,
                                              capacity_ - (rows_read_ - group_start_) % capacity_);
    std::size_t count = wanted;
    valid_ = true;
    for (View& view : views_) {
      if (view.next == view.read.count) {
        view.read = view.column->Read(std::span(view.values).first(wanted));
        view.next = 0;
      }
      count = std::min(count, view.read.count - view.next);
      valid_ = valid_ && view.read.valid;
      columns_[view.field] = &view.values[view.next];
    }
    for (View& view : views_) view.next += count;
    count_ = count;
    rows_read_ += count_;
  }

  std::optional<std::size_t> FieldNotUtf8(ColumnBatch::Position position) const {
    if (valid_) return std::nullopt;
    for (const View& view : views_) {
      if (columns_[view.field][position].kind == Datum::kUndefined) return view.field;
    }
    return std::nullopt;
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
      AddLeaves(all[i], 0, leaves_.emplace_back());
      flat_.push_back(all[i].is_leaf() &&
                      ParquetColumn::IsFlat(*metadata_->schema()->Column(all[i].column_index)));
      fields.push_back({names[i].name, FromArrow(*all[i].field)});
    }
    SetSchema(Schema(std::move(fields)));
  }

  bool NextRowGroup() {
    while (next_group_ < metadata_->num_row_groups()) {
      const int index = next_group_++;
      const auto group = metadata_->RowGroup(index);
      rows_read_ = group_start_ = group_end_;
      group_end_ += std::max<std::int64_t>(group->num_rows(), 0);
      if (group_end_ > group_start_ && InRange(*group)) {
        OpenViews(index, *group);
        return true;
      }
      rows_read_ = group_end_;
    }
    return false;
  }

  void OpenViews(int index, const parquet::RowGroupMetaData& group) {
    std::int64_t arrow_bytes = 0;
    for (const View& view : views_) {
      if (flat_[view.field]) continue;
      for (const int leaf : leaves_[view.field]) {
        arrow_bytes += group.ColumnChunk(leaf)->total_uncompressed_size();
      }
    }
    const std::int64_t row_bytes = std::max<std::int64_t>(1, arrow_bytes / group.num_rows());
    const auto rows = std::clamp<std::size_t>(kArrowBatchBytes / row_bytes, 1, 4 * capacity_);
    file_->set_batch_size(static_cast<std::int64_t>(std::bit_floor(rows)));

    const auto pages = file_->parquet_reader()->RowGroup(index);
    for (View& view : views_) {
      const std::vector<int>& leaves = leaves_[view.field];
      view.next = view.read.count;
      view.column.reset();
      view.column = flat_[view.field]
                        ? ParquetColumn::OpenFlat(*pages, leaves[0], capacity_)
                        : ParquetColumn::Open(Check(file_->GetRecordBatchReader({index}, leaves)),
                                              schema()[view.field].type);
    }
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
  // For each field of the schema.
  std::vector<std::vector<int>> leaves_;
  std::vector<bool> flat_;
  std::vector<const Datum*> columns_;

  std::vector<View> views_;
  std::size_t capacity_ = ColumnBatch::kCapacity;
  // The batch in `columns_`, whose rows from `index_` on are still to be given.
  ColumnBatch::Position count_ = 0;
  ColumnBatch::Position index_ = 0;
  bool valid_ = true;

  int next_group_ = 0;
  std::int64_t group_start_ = 0;
  std::int64_t group_end_ = 0;
  std::int64_t rows_read_ = 0;  // In the file, up to the end of the batch.
  std::int64_t line_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> OpenParquet(const std::string& path, const ReadOptions& options) {
  return Project(std::make_unique<ParquetReader>(path, options), options, path);
}

}  // namespace joist::formats
