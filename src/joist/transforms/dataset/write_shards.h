#pragma once

#include <array>
#include <string>

#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"

namespace joist::dataset {

struct WriteSettings {
  std::string output;
  std::string format = "avro";
  std::string encode = "jpeg";
  double max_rejected = 0.5;

  static constexpr std::array kHelp = {
      "The dataset's folder", "avro, webdataset, tfrecord, parquet or files",
      "How the images are encoded, which names their files",
      "The share of unfiltered rows that may be rejected in a complete dataset"};
};
JOIST_SCHEMA(WriteSettings, output, format, encode, max_rejected);

// Adds WriteShards, which takes WriteSettings, and the rows of planned_row.h with an "image" field
// added. It commits each shard once all its rows have come, and writes the summary after the last.
void RegisterWriteShards(Registry& registry);

}  // namespace joist::dataset
