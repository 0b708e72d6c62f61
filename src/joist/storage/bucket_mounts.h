#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace joist::storage {

// Where Dataflow's workers have the buckets of the experiment gcsfuse_buckets.
inline constexpr std::string_view kDefaultMountRoot = "/var/opt/google/gcs";

struct BucketMount {
  std::string bucket;
  bool writable = false;

  bool operator==(const BucketMount&) const = default;
};

// Reads that experiment's value, such as "a;b:ro;c:rw". No mode means read-only.
// Throws UsageError for a bad name or mode, and for one bucket in two modes.
std::vector<BucketMount> ParseBucketMounts(std::string_view value);

}  // namespace joist::storage
