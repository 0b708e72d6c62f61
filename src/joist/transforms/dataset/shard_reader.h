#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "joist/formats/reader.h"
#include "joist/transforms/dataset/stored_json.h"

namespace joist::dataset {

// A sample in one shape, whichever format held it.
struct StoredSample {
  Json fields;  // All but the image. Other binary values stand as their size.
  std::optional<std::string> image;
};

// Reads a shard that Joist wrote, or any other file of records.
class ShardReader {
 public:
  // Throws Error when the shard cannot be opened at all.
  explicit ShardReader(std::string path);

  const std::string& format() const { return format_; }
  // The fields as they are stored.
  Schema schema() const { return rows_->schema(); }

  // The next sample, or what is wrong with it. Nullopt at the end.
  std::optional<OrRejection<StoredSample>> Next();
  // Lets later samples come without their fields, which take most of the time.
  void SkipFields() { skips_fields_ = format_ != "files"; }

 private:
  void ReadAhead();
  StoredSample ToSample();
  void AddField(const Field& field, Value& value, StoredSample& sample) const;

  std::string path_;
  std::string format_;
  std::unique_ptr<formats::RowReader> rows_;
  Row row_;
  bool ended_ = false;
  bool skips_fields_ = false;
  std::deque<OrRejection<StoredSample>> ahead_;
};

// The names in a shard that is a folder: its images in order, then its index.
std::vector<std::string> FilesOfFolderShard(const std::string& path);

}  // namespace joist::dataset
