#include "joist/storage/bucket_mounts.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <ranges>

#include "joist/base/format.h"
#include "joist/storage/bucket.h"

namespace joist::storage {
namespace {

[[noreturn]] void Refuse(std::string_view entry, std::string_view cause) {
  throw UsageError(Formatted("gcsfuse_buckets cannot take \"{}\"", entry),
                   {.cause = std::string(cause),
                    .help = R"(write --experiments="gcsfuse_buckets=NAME;NAME:ro;NAME:rw")"});
}

BucketMount ParseEntry(std::string_view entry) {
  if (entry.contains('/')) Refuse(entry, "it takes the names of buckets, with no gs:// or folder");
  const std::size_t colon = entry.find(':');
  const std::string_view name = entry.substr(0, colon);
  const std::string_view mode = colon == std::string_view::npos ? "ro" : entry.substr(colon + 1);
  if (const std::string_view fault = BucketNameFault(name); !fault.empty()) Refuse(entry, fault);
  if (mode != "ro" && mode != "rw") Refuse(entry, "the mode is ro or rw");
  return {.bucket = std::string(name), .writable = mode == "rw"};
}

}  // namespace

std::vector<BucketMount> ParseBucketMounts(std::string_view value) {
  std::vector<BucketMount> mounts;
  for (const auto piece : std::views::split(value, ';')) {
    const std::string_view entry = absl::StripAsciiWhitespace(std::string_view(piece));
    if (entry.empty()) continue;
    BucketMount mount = ParseEntry(entry);
    const auto earlier = std::ranges::find(mounts, mount.bucket, &BucketMount::bucket);
    if (earlier == mounts.end()) {
      mounts.push_back(std::move(mount));
    } else if (*earlier != mount) {
      Refuse(entry, "that bucket is named as both read-only and writable");
    }
  }
  if (mounts.empty()) Refuse(value, "it names no bucket");
  return mounts;
}

}  // namespace joist::storage
