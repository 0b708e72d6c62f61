#include "joist/transforms/dataset/shard_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "joist/base/digest.h"
#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/avro.h"
#include "joist/formats/json.h"
#include "joist/formats/parquet.h"
#include "joist/formats/tfrecord.h"
#include "joist/formats/webdataset.h"
#include "joist/storage/file_system.h"
#include "joist/storage/folder_writer.h"
#include "joist/transforms/dataset/planned_row.h"

namespace joist::dataset {
namespace {

constexpr FieldType::Kind kString = FieldType::kString;
constexpr FieldType::Kind kBytes = FieldType::kBytes;

// The samples' fields with `image` in another shape, or without it.
Schema ReplaceImage(Schema samples, const std::optional<Field>& image) {
  std::vector<Field> fields(samples.fields().begin(), samples.fields().end());
  const auto place = fields.erase(fields.begin() + kImage);
  if (image) fields.insert(place, *image);
  return Schema(std::move(fields));
}

// Moves the values of all fields but the image into a row from ReplaceImage.
void MoveAllButImage(Row& sample, Row& to) {
  const std::size_t gap = sample.size() - to.size();
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (i != kImage) std::swap(to[i < kImage ? i : i - gap], sample[i]);
  }
}

// JSON has no NaN or infinity. Loaders take null in a column of numbers, and no text.
void NullNonFinite(Value& value) {
  const Value::Variant& held = value.variant();
  if (std::holds_alternative<double>(held)) {
    if (!std::isfinite(value.AsDouble())) value = Value();
  } else if (std::holds_alternative<Value::List>(held)) {
    for (Value& item : value.Mutable<Value::List>()) NullNonFinite(item);
  } else if (std::holds_alternative<Value::Map>(held)) {
    for (auto& [key, item] : value.Mutable<Value::Map>()) NullNonFinite(item);
  } else if (std::holds_alternative<Row>(held)) {
    Row& row = value.Mutable<Row>();
    for (std::size_t i = 0; i < row.size(); ++i) NullNonFinite(row[i]);
  }
}

class Checksum {
 public:
  void Add(std::string_view bytes) {
    digest_.Add(bytes);
    bytes_ += std::ssize(bytes);
  }
  ShardFile Finish() { return {.bytes = bytes_, .sha256 = digest_.Finish()}; }

 private:
  Digest digest_{Digest::Kind::kSha256};
  std::int64_t bytes_ = 0;
};

// A shard that is one file of records.
class RecordShard : public ShardWriter, private storage::OutputStream {
 public:
  void Write(std::int64_t /*number*/, Row& sample) override { records_->Write(sample); }

  ShardFile Finish() override {
    records_->Finish();
    Close();
    return checksum_.Finish();
  }

  template <typename MakeWriter>
  RecordShard(const std::string& path, MakeWriter make_writer)
      : file_(storage::FileSystemFor(path).Create(path, storage::Durability::kSynced)),
        records_(make_writer(static_cast<storage::OutputStream&>(*this))) {}

 private:
  void Write(std::string_view bytes) final {
    checksum_.Add(bytes);
    file_->Write(bytes);
  }
  void Close() final { file_->Close(); }

  Checksum checksum_;
  std::unique_ptr<storage::OutputStream> file_;
  std::unique_ptr<formats::RowWriter> records_;
};

// KEY.jpg, KEY.txt with the caption, and KEY.json with all but the image.
class WebDatasetShard : public RecordShard {
 public:
  WebDatasetShard(const std::string& path, const ShardFormat& format)
      : RecordShard(path,
                    [&](auto& out) { return formats::MakeWebDatasetWriter(out, Members(format)); }),
        members_(Members(format)) {
    members_[3] = Row(ReplaceImage(format.samples, std::nullopt));
  }

  void Write(std::int64_t number, Row& sample) override {
    members_[0] = SampleKey(number);
    members_[1] = std::move(sample[kImage]);
    members_[2] = sample[kCaption];
    MoveAllButImage(sample, members_[3].Mutable<Row>());
    NullNonFinite(members_[3]);
    RecordShard::Write(number, members_);
  }

 private:
  static Schema Members(const ShardFormat& format) {
    return Schema({{std::string(formats::kSampleKey), {kString}},
                   {format.image_extension, {kBytes}},
                   {"txt", {kString}},
                   {"json", FieldType::RowOf(ReplaceImage(format.samples, std::nullopt))}});
  }

  Row members_;
};

// Parquet whose image column Hugging Face decodes by itself.
class HuggingFaceShard : public RecordShard {
 public:
  HuggingFaceShard(const std::string& path, const ShardFormat& format)
      : RecordShard(path,
                    [&](auto& out) {
                      const std::string features =
                          R"({"info": {"features": {"image": {"_type": "Image"}}}})";
                      return formats::MakeParquetWriter(out, Columns(format),
                                                        {.row_group_bytes = kRowGroupBytes,
                                                         .metadata = {{"huggingface", features}}});
                    }),
        extension_(format.image_extension),
        columns_(Columns(format)) {
    columns_[kImage] = Row(columns_.schema()[kImage].type.schema);
  }

  void Write(std::int64_t number, Row& sample) override {
    Row& image = columns_[kImage].Mutable<Row>();
    image[0] = std::move(sample[kImage]);
    image[1] = SampleKey(number) + "." + extension_;
    MoveAllButImage(sample, columns_);
    RecordShard::Write(number, columns_);
  }

  // Loaders read a row group at a time, and each open shard holds one.
  static constexpr std::size_t kRowGroupBytes = 2 * kMiB;

 private:
  static Schema Columns(const ShardFormat& format) {
    const Schema image({{"bytes", {kBytes, true}}, {"path", {kString, true}}});
    return ReplaceImage(format.samples, Field{"image", FieldType::RowOf(image).Nullable()});
  }

  std::string extension_;
  Row columns_;
};

// Image files beside an index, as Hugging Face's imagefolder reads them.
class FolderShard : public ShardWriter {
 public:
  FolderShard(std::string path, const ShardFormat& format)
      : files_(std::move(path)),
        extension_(format.image_extension),
        entry_(ReplaceImage(format.samples, Field{"file_name", {kString}})) {}

  void Write(std::int64_t number, Row& sample) override {
    entry_[kImage] = SampleKey(number) + "." + extension_;
    Put(entry_[kImage].AsString(), sample[kImage].AsString());
    MoveAllButImage(sample, entry_);
    for (std::size_t i = kFirstKept; i < entry_.size(); ++i) NullNonFinite(entry_[i]);
    formats::AppendJson(entry_, index_);
    index_ += '\n';
  }

  ShardFile Finish() override {
    Put(kFolderIndex, index_);
    files_.Finish();
    return checksum_.Finish();
  }

 private:
  void Put(std::string_view name, std::string_view bytes) {
    checksum_.Add(bytes);
    files_.Put(name, bytes);
  }

  storage::FolderWriter files_;
  std::string extension_;
  Row entry_;
  std::string index_;
  Checksum checksum_;
};

std::unique_ptr<ShardWriter> OpenParquet(const std::string& path, const ShardFormat& format) {
  // A tensor is no image file to Hugging Face, so its column stays plain bytes.
  if (format.image_extension != "npy" && format.image_extension != "pth") {
    return std::make_unique<HuggingFaceShard>(path, format);
  }
  return std::make_unique<RecordShard>(path, [&](auto& out) {
    return formats::MakeParquetWriter(out, format.samples,
                                      {.row_group_bytes = HuggingFaceShard::kRowGroupBytes});
  });
}

}  // namespace

Schema SampleSchema(std::span<const Field> kept, Format format) {
  std::vector<Field> fields = {
      {"id", {kString}}, {"url", {kString}}, {"caption", {kString}}, {"image", {kBytes}}};
  for (const Field& field : kept) {
    if (std::ranges::contains(fields, field.name, &Field::name) ||
        std::ranges::contains(kPlanningFields, field.name) ||
        (format == Format::kFiles && field.name == "file_name")) {
      throw UsageError(
          Formatted("the column \"{}\" cannot be kept under that name, which is taken", field.name),
          {.help =
               Formatted("keep it under another name: --keep-columns {0}=source_{0}", field.name)});
    }
    fields.push_back(field);
  }
  return Schema(std::move(fields));
}

std::unique_ptr<ShardWriter> ShardWriter::Open(const std::string& path, const ShardFormat& format) {
  switch (format.format) {
    case Format::kAvro:
      return std::make_unique<RecordShard>(
          path, [&](auto& out) { return formats::MakeAvroWriter(out, format.samples); });
    case Format::kWebDataset:
      return std::make_unique<WebDatasetShard>(path, format);
    case Format::kTfRecord:
      return std::make_unique<RecordShard>(path, formats::MakeTfRecordWriter);
    case Format::kParquet:
      return OpenParquet(path, format);
    case Format::kFiles:
      return std::make_unique<FolderShard>(path, format);
  }
  std::unreachable();
}

}  // namespace joist::dataset
