#pragma once

// Collections of files, which any reader takes as its input.

#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/pipeline.h"
#include "joist/model/struct_schema.h"
#include "joist/model/time.h"

namespace joist {

struct SourceFile {
  bool operator==(const SourceFile&) const = default;

  std::string path;
  std::int64_t size = 0;
  std::int64_t generation = 0;  // Of an object in a bucket: readers take no other.
};
JOIST_SCHEMA(SourceFile, path, size, generation);

// The files that a path, folder or glob names now. Throws UsageError when there are none.
std::vector<SourceFile> ListFiles(Pipeline& pipeline, const std::string& pattern);

// The same as a collection.
PTransform<Pipeline&, PCollection<SourceFile>> MatchFiles(std::string pattern);

struct WatchOptions {
  // How often to look, and how long a file must have been left unchanged to count as complete.
  Duration interval = Seconds(1);
  // How far the watermark stays behind the clock. Raise it when records get their own, older
  // timestamps.
  Duration watermark_lag;
};

// Each file that is in a folder or matches a glob, now or later, once, with the time at which it
// was found. The collection is unbounded. Names that start with "." or "_" in a folder are passed
// over, so a slow writer should use one and rename the file when it is whole.
PTransform<Pipeline&, PCollection<SourceFile>> WatchFiles(std::string pattern,
                                                          WatchOptions options = {});

}  // namespace joist
