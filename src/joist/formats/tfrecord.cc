#include "joist/formats/tfrecord.h"

#include <absl/crc/crc32c.h>

#include <bit>
#include <utility>

#include "joist/base/format.h"
#include "joist/formats/varint.h"

namespace joist::formats {
namespace {

constexpr std::size_t kChecksumBytes = sizeof(std::uint32_t);
constexpr std::size_t kHeaderBytes = sizeof(std::uint64_t) + kChecksumBytes;

std::uint32_t MaskedChecksum(std::string_view bytes) {
  return std::rotr(static_cast<std::uint32_t>(absl::ComputeCrc32c(bytes)), 15) + 0xA282EAD8U;
}

// Whether the first `size` bytes are followed by their checksum.
bool IsChecked(std::string_view bytes, std::size_t size) {
  return ByteCursor(bytes.substr(size)).Fixed<std::uint32_t>() ==
         MaskedChecksum(bytes.substr(0, size));
}

}  // namespace

void WriteTfRecord(std::string_view payload, storage::OutputStream& out) {
  std::string frame;
  AppendFixed<std::uint64_t>(payload.size(), frame);
  AppendFixed(MaskedChecksum(frame), frame);
  out.Write(frame);
  out.Write(payload);
  frame.clear();
  AppendFixed(MaskedChecksum(payload), frame);
  out.Write(frame);
}

bool StartsWithTfRecord(std::string_view head) {
  return head.size() >= kHeaderBytes && IsChecked(head, sizeof(std::uint64_t));
}

std::vector<std::uint64_t> TfRecordStarts(const std::string& path, std::uint64_t spacing) {
  std::vector<std::uint64_t> starts;
  Input input(path, StartsWithTfRecord);
  while (input.file() != nullptr && input.Ensure(kHeaderBytes) &&
         StartsWithTfRecord(input.window())) {
    const auto size = ByteCursor(input.window()).Fixed<std::uint64_t>();
    if (size > kMaxRecordBytes) break;
    if (input.offset() >= (starts.empty() ? 0 : starts.back()) + spacing) {
      starts.push_back(input.offset());
    }
    const std::uint64_t whole = kHeaderBytes + size + kChecksumBytes;
    whole <= input.window().size() ? input.Consume(whole) : input.Seek(input.offset() + whole);
  }
  return starts;
}

TfRecordReader::TfRecordReader(const std::string& path, ByteRange range)
    : input_(path, StartsWithTfRecord), end_(range.end), numbered_(range.begin == 0) {
  if (range.aligned && input_.file() != nullptr) {
    input_.file()->Expect(range.begin, range.end);
    input_.Seek(range.begin);
  } else {
    end_ = range.begin == 0 ? ByteRange().end : 0;
  }
}

ReadStatus TfRecordReader::Next(std::string_view& payload) {
  record_offset_ = input_.offset();
  if (record_offset_ >= end_) return ReadStatus::kEnd;
  if (!input_.Ensure(1) && !input_.TakeDamage()) return ReadStatus::kEnd;
  ++count_;
  if (!input_.Ensure(kHeaderBytes)) return Stop(kTruncatedFile, "is cut off");
  if (!StartsWithTfRecord(input_.window())) {
    return Stop(kMalformed, "has a damaged length; the rest is lost");
  }
  const auto size = ByteCursor(input_.window()).Fixed<std::uint64_t>();
  if (size > kMaxRecordBytes) {
    return Stop(kMalformed, Formatted("is over the limit of {}; the rest is lost",
                                      FormatBytes(kMaxRecordBytes)));
  }
  if (!input_.Ensure(kHeaderBytes + size + kChecksumBytes)) {
    return Stop(kTruncatedFile, "is cut off");
  }
  const std::string_view rest = input_.window().substr(kHeaderBytes);
  input_.Consume(kHeaderBytes + size + kChecksumBytes);
  payload = rest.substr(0, size);
  if (IsChecked(rest, size)) return ReadStatus::kRecord;
  rejection_ =
      Reject(kMalformed, Formatted("the record at byte {} fails its checksum", record_offset_))
          .error();
  return ReadStatus::kRejected;
}

ReadStatus TfRecordReader::Stop(std::string_view cause, std::string_view fault) {
  end_ = 0;
  rejection_ = input_.TakeDamage().value_or(
      Reject(cause, Formatted("the record at byte {} {}", record_offset_, fault)).error());
  return ReadStatus::kRejected;
}

}  // namespace joist::formats
