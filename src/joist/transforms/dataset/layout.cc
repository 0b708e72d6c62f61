#include "joist/transforms/dataset/layout.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/image/options.h"
#include "joist/storage/path.h"

namespace joist::dataset {

Format ParseFormat(std::string_view name) {
  const auto* const match = std::ranges::find(kFormatNames, name);
  if (match == kFormatNames.end()) {
    throw UsageError(Formatted("\"{}\" is not a dataset format", name),
                     {.help = "choose one of " + absl::StrJoin(kFormatNames, ", ")});
  }
  return static_cast<Format>(match - kFormatNames.begin());
}

std::string ShardName(std::int64_t shard, Format format) {
  constexpr std::array kExtensions = {".avro", ".tar", ".tfrecord", ".parquet", ""};
  return Formatted("{}{:05}{}", kShardPrefix, shard, kExtensions[std::to_underlying(format)]);
}

std::string SampleKey(std::int64_t number) { return Formatted("{:09}", number); }

bool IsOwnFileOfFolderShard(std::string_view name) {
  const std::size_t dot = name.find_first_not_of("0123456789");
  const auto is_its_extension = [&](std::string_view encoding) {
    return name.substr(dot) == "." + std::string(FileExtension(image::ParseEncoding(encoding)));
  };
  return name == kFolderIndex || (dot != std::string_view::npos && dot >= SampleKey(0).size() &&
                                  std::ranges::any_of(image::kEncodingNames, is_its_extension));
}

std::string Layout::Path(std::string_view name) const { return storage::JoinPath(folder_, name); }

std::string Layout::Receipt(std::int64_t shard) const {
  return Formatted("{}/{:05}.receipt", journal(), shard);
}

std::string Layout::AttemptData(std::int64_t shard, std::string_view attempt) const {
  return Formatted("{}/{:05}-{}.partial", journal(), shard, attempt);
}

std::string Layout::AttemptRejects(std::int64_t shard, std::string_view attempt) const {
  return Formatted("{}/{:05}-{}.rejects", journal(), shard, attempt);
}

}  // namespace joist::dataset
