#include "joist/storage/gcs/remote_bucket.h"

#include "joist/base/format.h"

namespace joist::storage::gcs {

std::string_view ObjectNameFault(std::string_view name) {
  if (name.empty() || name.size() > 1024) return "an object's name has 1 to 1,024 bytes";
  if (name == "." || name == "..") return R"(an object cannot be called "." or "..")";
  if (name.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos) {
    return "an object's name cannot hold a line break or a NUL";
  }
  return "";
}

BucketError Failure(BucketError::Kind kind, std::string_view action, std::string_view path,
                    std::string cause) {
  Error::Details details{.cause = std::move(cause)};
  if (kind == BucketError::Kind::kDenied) {
    details.help = "check which account the credentials belong to, and its roles on the bucket";
  } else if (kind == BucketError::Kind::kUnavailable) {
    details.help = "check the network, and try again";
  }
  return {kind, Formatted("cannot {} {}", action, path), std::move(details)};
}

}  // namespace joist::storage::gcs
