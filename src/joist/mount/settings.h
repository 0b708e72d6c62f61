#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "joist/mount/log.h"
#include "joist/storage/bucket.h"

namespace joist::mount {

using Clock = std::chrono::steady_clock;

inline constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();
// Long enough for "never expires", and short enough to add to a time.
inline constexpr Clock::duration kForever = std::chrono::years(50);

// What to mount and how. flags.cc says what each field means.
struct Settings {
  std::string bucket;  // Empty for a subfolder for each bucket.
  std::string folder;
  std::string only_dir;  // Empty, or ending in "/".
  storage::BucketSettings service;

  bool foreground = false;
  bool read_only = false;
  std::vector<std::string> fuse_options;
  uid_t uid = getuid();
  gid_t gid = getgid();
  mode_t file_mode = 0644;
  mode_t dir_mode = 0755;
  std::uint64_t rename_dir_limit = kUnlimited;

  Clock::duration metadata_ttl = std::chrono::seconds(60);
  Clock::duration negative_ttl = std::chrono::seconds(5);
  Clock::duration listing_ttl{};
  std::uint64_t metadata_bytes = kUnlimited;

  std::string cache_dir;
  std::uint64_t cache_bytes = kUnlimited;
  bool cache_on_range_read = false;

  bool streaming_writes = true;
  std::uint64_t kernel_read_ahead_kb = 0;  // Zero to leave it.
  LogSettings log;

  // Zero or empty until WithMachineDefaults().
  std::uint64_t memory_limit = 0;
  int cores = 0;
  std::string temp_dir;
};

Settings WithMachineDefaults(Settings settings);

}  // namespace joist::mount
