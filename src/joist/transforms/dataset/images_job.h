#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/pipeline.h"
#include "joist/transforms/dataset/manifests.h"
#include "joist/transforms/dataset/summary.h"
#include "joist/transforms/dataset/write_shards.h"
#include "joist/transforms/image/settings.h"

namespace joist::dataset {

struct DatasetSettings {
  std::string format = WriteSettings().format;
  std::optional<std::int64_t> shard_rows;
  bool clean_captions = false;
  double max_rejected = WriteSettings().max_rejected;
  bool overwrite = false;
  bool retry_rejected = false;

  static constexpr std::array kHelp = {
      "avro, webdataset, tfrecord, parquet or files",
      "The most rows in a shard; else 10,000, or as many npy or torch images as fit in 1 GB",
      "Lower-case captions, delete links and turn punctuation into commas",
      "Exit with status 1 if a larger share of the unfiltered rows is rejected",
      "Start again, deleting the files that Joist recorded in the folder",
      "Try again the rows that were rejected for a cause that may pass"};
};
JOIST_SCHEMA(DatasetSettings, format, shard_rows, clean_captions, max_rejected, overwrite,
             retry_rejected);

// The main job: manifests of image URLs and captions in, training shards out.
struct ImagesJob {
  std::vector<std::string> manifests;
  std::string output;
  DatasetSettings dataset;
  ManifestSettings manifest;
  ImageSettings image;
  AccessSettings access;
  NetworkSettings network;
};

// Takes the output folder and hands `run` a pipeline for each round that is due. Everything that
// can be checked is checked before the folder is touched. A dry run leaves it alone, and gives
// nullopt.
std::optional<Summary> RunImagesJob(ImagesJob job, const PipelineOptions& options,
                                    const std::function<void(Pipeline&)>& run);

// For `run` to ask when its pipeline has failed: whether the folder is known to have been made
// ready for this job. Until then, it may still hold the dataset that was to be overwritten.
bool HasBegun(const ImagesJob& job, const Pipeline& pipeline);

// For WriteShards in a pipeline that someone else has put together from the job's transforms, as a
// YAML file does: takes the folder for the job that `rows` come from, until the pipeline has run.
void TakeFolderOfPipeline(const PCollection<Row>& rows, WriteSettings& settings);

}  // namespace joist::dataset
