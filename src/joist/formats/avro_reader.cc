#include <algorithm>
#include <optional>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/avro.h"
#include "joist/formats/avro_binary.h"
#include "joist/formats/avro_codec.h"
#include "joist/formats/columns.h"
#include "joist/formats/input.h"

namespace joist::formats {
namespace {

constexpr std::size_t kMaxHeaderBytes = 16 * kMiB;

struct Header {
  std::string schema;
  std::string codec = "null";
  std::string sync;
};

Header ParseHeader(ByteCursor& cursor) {
  Header header;
  cursor.Take(kAvroMagic.size());
  while (std::int64_t count = cursor.Zigzag()) {
    if (count < 0) cursor.Zigzag();
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const std::string_view key = cursor.Take(cursor.Zigzag());
      const std::string_view value = cursor.Take(cursor.Zigzag());
      if (key == "avro.schema") header.schema = value;
      if (key == "avro.codec") header.codec = value;
    }
  }
  header.sync = cursor.Take(kAvroSyncBytes);
  return header;
}

Header ReadHeader(Input& input, const std::string& path) {
  if (!input.Ensure(kAvroMagic.size()) || !input.window().starts_with(kAvroMagic)) {
    throw Error(Formatted("{} is not an Avro file", path));
  }
  for (;;) {
    const std::size_t size = std::min(input.window().size(), kMaxHeaderBytes);
    try {
      ByteCursor cursor(input.window().substr(0, size));
      Header header = ParseHeader(cursor);
      input.Consume(size - cursor.rest().size());
      return header;
    } catch (const BadBytes&) {
      input.Ensure(2 * size);
      if (input.window().size() == size) {
        throw Error(Formatted("the header of {} is cut off or damaged", path));
      }
      if (size == kMaxHeaderBytes) {
        throw Error(Formatted("the header of {} is damaged, or over the limit of {}", path,
                              FormatBytes(kMaxHeaderBytes)));
      }
    }
  }
}

class AvroReader final : public RowReader {
 public:
  AvroReader(Input input, const Header& header, ByteRange range)
      : input_(std::move(input)),
        avro_(header.schema),
        codec_(AvroCodec::Make(header.codec)),
        sync_(header.sync),
        end_(range.end) {
    SetSchema(avro_.root().type.schema);
    if (input_.file() != nullptr) input_.file()->Expect(range.begin, range.end);
    if (input_.file() == nullptr) {
      end_ = range.begin == 0 ? ByteRange().end : 0;
    } else if (range.begin > input_.offset()) {
      numbered_ = false;
      input_.Seek(range.begin - kAvroSyncBytes);
      if (!SkipPastSync(end_)) end_ = 0;
    }
  }

  ReadStatus Next(Row& row) override {
    while (records_left_ == 0) {
      if (const ReadStatus status = NextBlock(); status != ReadStatus::kRecord) return status;
    }
    line_ = ++count_;
    --records_left_;
    try {
      if (decoder_.Next(avro_.root(), row)) return ReadStatus::kRecord;
      return Rejected(kBadEncoding,
                      Formatted("a string in the block at byte {} is not UTF-8", block_offset_));
    } catch (const BadBytes& fault) {
      return LoseBlock(fault, records_left_ + 1);
    }
  }

  std::int64_t line() const override { return numbered_ ? line_ : 0; }

 private:
  // Gives kRecord for a sound block.
  ReadStatus NextBlock() {
    line_ = count_ + 1;
    if (!std::exchange(decoder_, AvroDecoder()).empty()) {
      return Damaged("it holds more than its records");
    }
    block_offset_ = input_.offset();
    if (block_offset_ >= end_) return ReadStatus::kEnd;
    if (!input_.Ensure(1)) {
      auto damage = input_.TakeDamage();
      return damage ? Rejected(std::move(*damage)) : ReadStatus::kEnd;
    }
    const std::optional<std::string_view> packed = TakeFrame();
    if (!packed) {
      if (SkipPastSync(ByteRange().end)) return Damaged("its length or its marker is wrong");
      return Rejected(kTruncatedFile, Formatted("the block at byte {} has no end", block_offset_));
    }
    try {
      decoder_ = AvroDecoder(codec_->Unpack(*packed));
      return ReadStatus::kRecord;
    } catch (const BadBytes& fault) {
      ++count_;
      return LoseBlock(fault, records_left_);
    }
  }

  // Takes a block's count, bytes and marker. Consumes nothing unless all three are sound.
  std::optional<std::string_view> TakeFrame() {
    if (!input_.Ensure(2 + kAvroSyncBytes)) return std::nullopt;
    input_.Ensure(2 * kMaxVarintBytes);
    ByteCursor cursor(input_.window());
    std::uint64_t count = 0;
    std::uint64_t size = 0;
    try {
      count = cursor.Zigzag();
      size = cursor.Zigzag();
    } catch (const BadBytes&) {
      return std::nullopt;
    }
    const std::size_t prefix = input_.window().size() - cursor.rest().size();
    const std::uint64_t most = input_.file() != nullptr ? input_.file()->size() : kMaxRecordBytes;
    if (count > kMaxRecordBytes || size > std::min<std::uint64_t>(most, kMaxRecordBytes) ||
        !input_.Ensure(prefix + size + kAvroSyncBytes) ||
        !input_.window().substr(prefix + size).starts_with(sync_)) {
      return std::nullopt;
    }
    const std::string_view packed = input_.window().substr(prefix, size);
    input_.Consume(prefix + size + kAvroSyncBytes);
    records_left_ = static_cast<std::int64_t>(count);
    return packed;
  }

  bool SkipPastSync(std::uint64_t limit) {
    while (input_.offset() < limit && input_.Ensure(kAvroSyncBytes)) {
      const std::string_view window = input_.window();
      if (const std::size_t at = window.find(sync_); at != std::string_view::npos) {
        input_.Consume(at + kAvroSyncBytes);
        return true;
      }
      input_.Consume(window.size() - (kAvroSyncBytes - 1));
    }
    input_.Consume(input_.window().size());
    input_.TakeDamage();
    return false;
  }

  ReadStatus LoseBlock(const BadBytes& fault, std::int64_t lost) {
    count_ += lost - 1;
    records_left_ = 0;
    decoder_ = AvroDecoder();
    return Damaged(Formatted("{}; {} of its records are lost", fault.what(), lost));
  }

  ReadStatus Damaged(std::string_view why) {
    return Rejected(kMalformed,
                    Formatted("the block at byte {} is damaged: {}", block_offset_, why));
  }

  Input input_;
  AvroSchema avro_;
  std::unique_ptr<AvroCodec> codec_;
  std::string sync_;
  std::uint64_t end_;
  AvroDecoder decoder_;
  std::uint64_t block_offset_ = 0;
  std::int64_t records_left_ = 0;
  std::int64_t count_ = 0;
  std::int64_t line_ = 0;
  bool numbered_ = true;
};

}  // namespace

std::unique_ptr<RowReader> OpenAvro(const std::string& path, const ReadOptions& options) {
  Input input(path);
  const Header header = ReadHeader(input, path);
  std::unique_ptr<RowReader> reader;
  try {
    reader = std::make_unique<AvroReader>(std::move(input), header, options.range);
  } catch (const UsageError& error) {
    throw Error(Formatted("cannot read {}: {}", path, error.message()), error.details());
  }
  return Project(std::move(reader), options, path);
}

}  // namespace joist::formats
