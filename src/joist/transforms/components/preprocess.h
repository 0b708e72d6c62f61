#pragma once

#include <array>
#include <string>
#include <vector>

#include "joist/model/registry.h"
#include "joist/model/struct_schema.h"
#include "joist/transforms/image/settings.h"

namespace joist::components {

struct PreprocessPaths {
  std::string path;
  std::string output_prefix;
  std::string rejected_path;

  static constexpr std::array kHelp = {
      "Manifests with id, caption, image_url and image_license: a file, folder or glob",
      "What the name of each Avro shard begins with",
      "A JSON Lines file to write, with the rows that could not be used"};
};
JOIST_SCHEMA(PreprocessPaths, path, output_prefix, rejected_path);

struct PreprocessSettings {
  std::string size = ImageSettings().size;
  std::string resize = ImageSettings().resize;
  std::vector<std::string> license;
  bool any_license = false;
  double max_rejected = 0.5;
  std::string codec = "null";

  static constexpr std::array kHelp = {
      "N or WxH, in pixels; Beam's example has 244x224",
      ImageSettings::kHelp[1],
      "Keep rows with this licence (repeats); else \"Attribution License\" and \"No known "
      "copyright restrictions\"",
      "Keep rows whatever their licence",
      "Fail if a larger share of the licensed rows is rejected",
      "Of the Avro shards: null, deflate, snappy or zstandard"};
};
JOIST_SCHEMA(PreprocessSettings, size, resize, license, any_license, max_rejected, codec);

// Adds PreprocessCaptions, the pipeline of `joist component preprocess`. It takes PreprocessPaths,
// PreprocessSettings, AccessSettings and NetworkSettings, and gives one row of counts.
void RegisterPreprocessCaptions(Registry& registry);

}  // namespace joist::components
