#pragma once

// How files look as objects. The metadata is gcsfuse's, so that each reads what the other wrote.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "joist/storage/bucket.h"

namespace joist::mount {

// Where the parts of files wait while they are written. Not in gcsfuse's folder, from which it
// deletes whatever is half an hour old.
inline constexpr std::string_view kPartsFolder = ".joist_tmp";

// A bucket, or the part of one that is mounted.
struct Volume {
  std::shared_ptr<storage::Bucket> bucket;
  std::string prefix;
  std::once_flag swept;  // Of the parts that killed mounts have left.

  std::string parts_prefix() const { return prefix + std::string(kPartsFolder) + "/"; }
};

// What is remembered of an object.
struct Version {
  std::int64_t generation = 0;  // Zero for a file that is not stored yet.
  std::uint64_t size = 0;
  std::int64_t mtime_nanos = 0;
  std::optional<std::uint32_t> crc32c;
  // Set for a symbolic link. Empty when only the object's contents have the target.
  std::shared_ptr<const std::string> link;
};

// Where a file's bytes are.
struct Source {
  Volume* volume = nullptr;
  std::string name;
  Version version;

  storage::Bucket& bucket() const { return *volume->bucket; }
  std::string path() const { return bucket().Path(name); }
  storage::Object object() const;
};

Version VersionOf(const storage::Object& object);
storage::Metadata MtimeMetadata(std::int64_t nanos);
storage::Metadata LinkMetadata(const std::string& target);
// By the name's extension. Empty when that is not known.
std::string ContentTypeOf(std::string_view name);

// Zero if an object can have this name, and else the errno that says why not.
int NameFault(std::string_view name);

std::int64_t NowNanos();

}  // namespace joist::mount
