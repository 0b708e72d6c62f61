#include "joist/storage/gcs/marked_write.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "joist/storage/gcs/remote_bucket.h"
#include "joist/storage/unique_name.h"

namespace joist::storage::gcs {
namespace {

using Kind = BucketError::Kind;

constexpr const char* kMark = "joist_write";

}  // namespace

MarkedWrite::MarkedWrite(Bucket& bucket, std::string name, WriteOptions options)
    : bucket_(bucket), name_(std::move(name)), options_(std::move(options)) {
  options_.metadata.erase(kMark);
  if (options_.if_generation) options_.metadata[kMark] = UniqueName();
  std::string& type = options_.content_type;
  if (type.empty() || !std::ranges::all_of(type, absl::ascii_isprint)) {
    type = "application/octet-stream";
  }
}

Object MarkedWrite::Verified(Object stored, std::optional<std::uint32_t> crc) const {
  if (!crc || !stored.crc32c || crc == stored.crc32c) return stored;
  throw Failure(Kind::kDamaged, "write", path(), "what was stored has the wrong checksum");
}

Object MarkedWrite::Recover(BucketError failure) const {
  const Kind kind = failure.kind();
  if (options_.if_generation && (kind == Kind::kChanged || kind == Kind::kNotFound)) {
    std::optional<Object> there = bucket_.Stat(name_);
    if (there && there->metadata.contains(kMark) &&
        there->metadata.at(kMark) == options_.metadata.at(kMark)) {
      return std::move(*there);
    }
  }
  throw std::move(failure);
}

}  // namespace joist::storage::gcs
