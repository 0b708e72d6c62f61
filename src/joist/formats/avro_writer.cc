#include <random>
#include <utility>

#include "joist/base/error.h"
#include "joist/formats/avro.h"
#include "joist/formats/avro_binary.h"
#include "joist/formats/avro_codec.h"
#include "joist/formats/convert.h"

namespace joist::formats {
namespace {

constexpr std::size_t kBlockBytes = 64 * kKiB;
// Large rows get longer blocks, since each block takes system calls.
constexpr std::size_t kLeastRows = 16;
constexpr std::size_t kLongBlockBytes = 256 * kKiB;

// Random, so that no data can hold it and mislead a reader that starts in the middle.
std::string NewSyncMarker() {
  std::random_device random;
  std::string sync;
  while (sync.size() < kAvroSyncBytes) AppendFixed<std::uint32_t>(random(), sync);
  return sync;
}

class AvroWriter final : public RowWriter {
 public:
  AvroWriter(storage::OutputStream& out, Schema schema, const std::string& avro_schema,
             const AvroWriteOptions& options)
      : out_(out), schema_(schema), avro_(avro_schema), codec_(AvroCodec::Make(options.codec)) {
    auto metadata = options.metadata;
    metadata["avro.schema"] = avro_schema;
    metadata["avro.codec"] = options.codec;
    std::string header(kAvroMagic);
    AppendZigzag(std::ssize(metadata), header);
    for (const auto& [key, value] : metadata) {
      for (const std::string* text : {&key, &value}) {
        AppendZigzag(std::ssize(*text), header);
        header += *text;
      }
    }
    header.push_back(0);
    out_.Write(header + sync_);
  }

  void Write(const Row& row) override {
    CheckSchema(row, schema_);
    if (schema_ == avro_.root().type.schema) {
      EncodeAvro(avro_.root(), row, block_);
    } else {
      EncodeAvro(avro_.root(), Converted(row), block_);
    }
    // The count matters for records that take no bytes.
    ++count_;
    const std::size_t full = count_ < kLeastRows ? kLongBlockBytes : kBlockBytes;
    if (count_ == kBlockBytes || block_.size() >= full) Flush();
  }

  void Finish() override {
    if (count_ > 0) Flush();
  }

 private:
  Row Converted(const Row& row) const {
    Row converted(avro_.root().type.schema);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t index = converted.schema().IndexOf(schema_[i].name);
      converted[index] = row[i];
      if (auto done = Convert(converted[index], schema_[i].type, converted.schema()[index]);
          !done) {
        throw Error("a row does not fit the Avro schema", {.cause = done.error().detail});
      }
    }
    return converted;
  }

  void Flush() {
    const std::string_view packed = codec_->Pack(block_);
    std::string prefix;
    AppendZigzag(std::exchange(count_, 0), prefix);
    AppendZigzag(std::ssize(packed), prefix);
    out_.Write(prefix);
    out_.Write(packed);
    out_.Write(sync_);
    block_.clear();
  }

  storage::OutputStream& out_;
  Schema schema_;
  AvroSchema avro_;
  std::unique_ptr<AvroCodec> codec_;
  std::string sync_ = NewSyncMarker();
  std::string block_;
  std::size_t count_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> MakeAvroWriter(storage::OutputStream& out, Schema schema,
                                          const AvroWriteOptions& options) {
  return std::make_unique<AvroWriter>(
      out, schema, options.avro_schema.empty() ? DeriveAvroSchema(schema) : options.avro_schema,
      options);
}

}  // namespace joist::formats
