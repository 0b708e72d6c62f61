#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/struct_schema.h"

namespace joist::components {

struct IngestSettings {
  std::string images;
  bool renumber = false;

  static constexpr std::array kHelp = {
      "The folder with the images; else COCO's URLs, or a manifest's own folder",
      "Number the rows from 1, in place of their ids"};
};
JOIST_SCHEMA(IngestSettings, images, renumber);

// Joins COCO annotation files and manifests into one JSON Lines file, and returns its count of
// rows. Local images get absolute paths. A faulty record throws Error, and leaves no file.
std::int64_t Ingest(const std::vector<std::string>& sources, const IngestSettings& settings,
                    const std::string& output);

}  // namespace joist::components
