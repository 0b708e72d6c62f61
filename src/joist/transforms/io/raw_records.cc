#include "joist/transforms/io/raw_records.h"

#include <memory>
#include <utility>

#include "joist/formats/tfrecord.h"

namespace joist {
namespace {

using formats::ReadStatus;

class RawReader final : public formats::RowReader {
 public:
  RawReader(const std::string& path, formats::ByteRange range) : records_(path, range) {
    SetSchema(Schema({{"record", {FieldType::kBytes}}}));
  }

  ReadStatus Next(Row& row) override {
    std::string_view payload;
    const ReadStatus status = records_.Next(payload);
    if (status == ReadStatus::kRejected) return Rejected(records_.rejection());
    row.Reuse(schema());
    row[0].Mutable<std::string>().assign(payload);
    return status;
  }
  std::int64_t line() const override { return records_.line(); }

 private:
  formats::TfRecordReader records_;
};

class RawWriter final : public formats::RowWriter {
 public:
  explicit RawWriter(storage::OutputStream& out) : out_(out) {}

  void Write(const Row& row) override { formats::WriteTfRecord(row[0].AsString(), out_); }
  void Finish() override {}

 private:
  storage::OutputStream& out_;
};

}  // namespace

FileRead<Row> ReadRawTfRecord(std::string pattern) {
  const auto open = [](const std::string& path,
                       const formats::ReadOptions& options) -> std::unique_ptr<formats::RowReader> {
    return std::make_unique<RawReader>(path, options.range);
  };
  const auto starts = [](const std::string& path, const formats::ReadOptions&,
                         std::uint64_t spacing) { return formats::TfRecordStarts(path, spacing); };
  return internal::ReadRows<Row>("ReadRawTfRecord", std::move(pattern), {open, starts}, {});
}

RowWrite WriteRawTfRecord(std::string prefix, ShardOptions shards) {
  const auto open = [](storage::OutputStream& out, Schema) {
    return std::make_unique<RawWriter>(out);
  };
  return {"WriteRawTfRecord", std::move(prefix), std::move(shards), {open}};
}

}  // namespace joist
