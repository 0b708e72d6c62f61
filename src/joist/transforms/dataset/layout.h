#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace joist::dataset {

// The version of what a dataset's folder holds. docs/datasets.md describes it.
inline constexpr int kFormatVersion = 1;

enum class Format { kAvro, kWebDataset, kTfRecord, kParquet, kFiles };

// The names that users type, in the order of the enum.
inline constexpr auto kFormatNames =
    std::to_array<std::string_view>({"avro", "webdataset", "tfrecord", "parquet", "files"});

// Throws UsageError, which lists the choices.
Format ParseFormat(std::string_view name);

inline constexpr std::string_view kShardPrefix = "part-";
// The file that lists the images of a shard that is a folder.
inline constexpr std::string_view kFolderIndex = "metadata.jsonl";

// Such as "part-00012.avro".
std::string ShardName(std::int64_t shard, Format format);

// What a sample's files are named after, such as "000000042".
std::string SampleKey(std::int64_t number);

// Whether this is the index or an image of a shard that is a folder.
bool IsOwnFileOfFolderShard(std::string_view name);

// Where things lie in a dataset's folder. The journal's files have no extension that a loader
// knows, because Hugging Face picks a folder's format by counting extensions.
class Layout {
 public:
  explicit Layout(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }
  std::string Path(std::string_view name) const;
  std::string summary() const { return Path("_summary.json"); }
  std::string rejected() const { return Path("_rejected.jsonl"); }
  std::string report() const { return Path("_report.html"); }

  std::string journal() const { return Path("_joist"); }
  std::string lock() const { return Path("_joist/lock"); }
  std::string job() const { return Path("_joist/job"); }
  // What is being written or deleted, and means nothing to a later run.
  std::string scratch() const { return Path("_joist/scratch"); }
  std::string Receipt(std::int64_t shard) const;
  // What one attempt at a shard writes. Its data is renamed once the receipt names the attempt.
  std::string AttemptData(std::int64_t shard, std::string_view attempt) const;
  std::string AttemptRejects(std::int64_t shard, std::string_view attempt) const;

 private:
  std::string folder_;
};

}  // namespace joist::dataset
