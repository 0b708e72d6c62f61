#pragma once

#include <functional>
#include <string>

#include "joist/transforms/components/caption_row.h"

namespace joist::components {

// Visits each caption of a COCO annotation file. Its image is `file_name` under `images`, or if
// that is empty, at `coco_url` or `flickr_url`. Returns false, having visited none, for a file that
// is not one JSON object with "annotations". Throws Error for one that is, but is faulty.
bool ReadCoco(const std::string& path, const std::string& images,
              const std::function<void(CaptionRow&)>& visit);

}  // namespace joist::components
