#include "joist/storage/bucket_image_reader.h"

#include <algorithm>
#include <filesystem>

#include "joist/base/format.h"
#include "joist/storage/gcs/location.h"
#include "joist/storage/local_image_reader.h"
#include "joist/storage/path.h"

namespace joist::storage {
namespace {

Rejection RejectionFor(const BucketError& error, const std::string& path) {
  using enum BucketError::Kind;
  const std::string& cause = error.details().cause;
  return {.cause = error.kind() == kNotFound ? "file_not_found" : "unreadable_file",
          .detail = Formatted("{}: {}", path, cause),
          .transient = error.kind() != kNotFound && error.kind() != kInvalid};
}

}  // namespace

BucketImageReader::BucketImageReader(std::string_view manifest_folder,
                                     const std::vector<std::string>& extra_roots,
                                     std::size_t max_bytes)
    : roots_{JoinPath(CanonicalPath(manifest_folder), "")}, max_bytes_(max_bytes) {
  for (const std::string& root : extra_roots) roots_.push_back(JoinPath(CanonicalPath(root), ""));
}

bool BucketImageReader::Serves(std::string_view location) const {
  const bool relative = Scheme(location).empty() && !location.starts_with('/') &&
                        !location.starts_with("data:image/");
  return IsBucketPath(relative ? roots_.front() : location);
}

OrRejection<Body> BucketImageReader::Read(std::string_view location, ByteBudget& budget,
                                          const std::stop_token& stop) const {
  if (location.contains('\0')) return Reject("bad_url", "the path holds a NUL character");
  // A relative path means what it would in a local folder, where "a//b" is "a/b".
  const std::string path = CanonicalPath(
      IsBucketPath(location)
          ? std::string(location)
          : roots_.front() + std::filesystem::path(location).lexically_normal().native());
  const BucketPath parts(path);
  if (parts.name.empty()) return Reject("not_a_file", path + " is not an object");
  if (std::ranges::none_of(roots_, [&](const auto& root) { return path.starts_with(root); })) {
    return OutsideImageRoot(path);
  }
  try {
    Body body;
    const auto admit = [&](std::size_t size) {
      // A budget wakes all who wait whenever bytes come back, so only one waits there.
      const std::scoped_lock turn(turnstile_);
      body.lease = budget.Lease(size);
    };
    auto bytes = gcs::ReadWhole(gcs::Location::Of(path), max_bytes_, admit, stop);
    if (!bytes) {
      return Reject("too_large", Formatted("{} is over {}", path, FormatBytes(max_bytes_)));
    }
    body.lease.Resize(bytes->size());
    body.in_memory = std::move(*bytes);
    return body;
  } catch (const BucketError& error) {
    return std::unexpected(RejectionFor(error, path));
  }
}

}  // namespace joist::storage
