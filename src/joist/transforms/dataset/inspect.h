#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/schema.h"
#include "joist/transforms/dataset/summary.h"

namespace joist::dataset {

// What reading a whole dataset found.
struct Inspection {
  std::string path;
  std::string format;
  Schema schema;
  std::int64_t shards = 0;
  std::int64_t samples = 0;
  std::int64_t bytes = 0;
  Tally images;                         // By encoding.
  std::vector<std::string> first_rows;  // As JSON, with a description in each image's place.
  std::optional<Summary> summary;       // When the path is a finished dataset's folder.
  std::vector<std::string> problems;    // Empty when all is well.
};

// Reads every record and decodes every image of a dataset's folder, one shard, or a glob or folder
// of record files. Checks what Joist wrote against its summary too. Throws UsageError when there is
// nothing at `path`.
Inspection Inspect(const std::string& path, int threads);

std::string ToJson(const Inspection& inspection);

}  // namespace joist::dataset
