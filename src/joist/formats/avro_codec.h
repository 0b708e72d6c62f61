#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace joist::formats {

// Compresses the blocks of an Avro container. Not thread-safe.
class AvroCodec {
 public:
  // Throws UsageError for a codec other than null, deflate, snappy and zstandard.
  static std::unique_ptr<AvroCodec> Make(std::string_view name);
  virtual ~AvroCodec() = default;

  // The result of each is valid until the next call, and as long as the argument is.
  virtual std::string_view Pack(std::string_view plain) = 0;
  // Throws BadBytes, also for a block that unpacks to more than kMaxRecordBytes.
  virtual std::string_view Unpack(std::string_view packed) = 0;
};

}  // namespace joist::formats
