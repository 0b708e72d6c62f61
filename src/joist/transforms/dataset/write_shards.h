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
  bool overwrite = false;

  static constexpr std::array kHelp = {
      "The dataset's folder", "avro, webdataset, tfrecord, parquet or files",
      "How the images are encoded, which names their files; that of PrepareImages wins",
      "The share of unfiltered rows that may be rejected in a complete dataset",
      "Start again, deleting the files that Joist recorded in the folder"};
};
JOIST_SCHEMA(WriteSettings, output, format, encode, max_rejected, overwrite);

// Adds WriteShards, which takes WriteSettings, and the rows of planned_row.h with an "image" field
// added. It commits each shard once all its rows have come, and writes the summary after the last.
//
// `take_folder` is called as the pipeline is built, and may settle the settings. With it, an
// incomplete dataset fails the job. Without it, the caller holds the folder and reads the summary.
using TakeFolder = void (*)(const PCollection<Row>& rows, WriteSettings& settings);
void RegisterWriteShards(Registry& registry, TakeFolder take_folder = nullptr);

}  // namespace joist::dataset
