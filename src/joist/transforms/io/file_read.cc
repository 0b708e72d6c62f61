#include "joist/transforms/io/file_read.h"

#include <algorithm>

#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/formats/compression.h"
#include "joist/storage/path.h"
#include "joist/transforms/core/create.h"

namespace joist::internal {

ReadInput InputOf(Pipeline& pipeline, const std::string& pattern, bool keep_errors) {
  if (pattern.empty()) {
    throw UsageError(Formatted("{} was given no files", pipeline.scope()),
                     {.help = "name a file, folder or glob, or apply it to a collection of files"});
  }
  const std::vector<SourceFile> files = ListFiles(pipeline, pattern);
  return {pipeline | Create(files), files, keep_errors};
}

ReadInput InputOf(const PCollection<SourceFile>& files, const std::string& pattern,
                  bool keep_errors) {
  if (!pattern.empty()) {
    throw UsageError(
        Formatted("{} has both a pattern and a collection of files", files.pipeline().scope()));
  }
  return {files, {}, keep_errors};
}

storage::GenerationPin Pin(const SourceFile& file) {
  return storage::GenerationPin({.path = file.path,
                                 .size = static_cast<std::uint64_t>(file.size),
                                 .generation = file.generation});
}

std::int64_t PieceBytes(const SourceFile& file, const Context& context) {
  constexpr std::int64_t kPiecesPerThread = 16;
  if (formats::CompressionFromName(file.path) != formats::Compression::kNone) return file.size + 1;
  // Each piece of an object starts with a wait.
  const std::int64_t least = storage::IsBucketPath(file.path) ? 16 * kMiB : kMiB;
  return std::clamp<std::int64_t>(file.size / (kPiecesPerThread * context.threads()), least,
                                  64 * kMiB);
}

void Report(const SourceFile& file, std::int64_t line, const Rejection& why, bool keep_errors,
            Output<BadRecord>& errors) {
  if (!keep_errors) {
    throw Error(Formatted("cannot read a record of {}", file.path),
                {.at = line > 0 ? Formatted("{}:{}", file.path, line) : "",
                 .cause = Formatted("{} ({})", why.detail, why.cause),
                 .help = "mend the file, or take bad records as an output: with error_handling in "
                         "YAML, and WithErrors() in C++"});
  }
  errors({file.path, line, why.cause, why.detail});
}

}  // namespace joist::internal
