#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "joist/storage/bucket.h"

namespace joist::storage::gcs {

// One write of an object's contents. When a reply is lost, the retry of a write with a precondition
// fails on its own first attempt's work. So such a write marks its object, and looks for the mark.
class MarkedWrite {
 public:
  MarkedWrite(Bucket& bucket, std::string name, WriteOptions options);

  // What to send: with the mark, and with a content type that a header can hold.
  const WriteOptions& options() const { return options_; }
  std::string path() const { return bucket_.Path(name_); }

  // `stored`, unless its checksum is known to differ from `crc`.
  Object Verified(Object stored, std::optional<std::uint32_t> crc) const;
  // What an earlier attempt has stored, if that explains `failure`. Otherwise throws it.
  Object Recover(BucketError failure) const;

 private:
  Bucket& bucket_;
  std::string name_;
  WriteOptions options_;
};

}  // namespace joist::storage::gcs
