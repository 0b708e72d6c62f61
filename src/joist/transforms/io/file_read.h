#pragma once

// What all readers of files share.

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "joist/base/rejection.h"
#include "joist/exec/context.h"
#include "joist/exec/output.h"
#include "joist/exec/tracker.h"
#include "joist/storage/file_system.h"
#include "joist/transforms/io/files.h"

namespace joist {

// A record that could not be read.
struct BadRecord {
  bool operator==(const BadRecord&) const = default;

  std::string file;
  std::int64_t line = 0;  // In a binary file, the record's number; zero where that is not known.
  std::string cause;
  std::string detail;
};
JOIST_SCHEMA(BadRecord, file, line, cause, detail);

namespace internal {

struct ReadInput {
  PCollection<SourceFile> files;
  std::vector<SourceFile> listed;  // The same files, where they are known before the job runs.
  bool keep_errors = false;
};

ReadInput InputOf(Pipeline& pipeline, const std::string& pattern, bool keep_errors);
ReadInput InputOf(const PCollection<SourceFile>& files, const std::string& pattern,
                  bool keep_errors);

// While this lasts, opening the file gives the generation that was listed.
storage::GenerationPin Pin(const SourceFile& file);

// How many bytes of a file one call reads: enough pieces to keep all threads busy to the end.
std::int64_t PieceBytes(const SourceFile& file, const Context& context);

// Emits a bad record or, unless errors are kept, fails the job with it.
void Report(const SourceFile& file, std::int64_t line, const Rejection& why, bool keep_errors,
            Output<BadRecord>& errors);

}  // namespace internal

// Reads the files of a pattern, when applied to a pipeline, or those of a collection, when it was
// made without a pattern. A bad record fails the job, naming its file and line.
template <typename T>
class FileRead : public Transform {
 public:
  using Outputs = std::tuple<PCollection<T>, PCollection<BadRecord>>;
  using Expander = std::function<Outputs(const internal::ReadInput&)>;

  FileRead(std::string name, std::string pattern, Expander expand)
      : Transform(std::move(name)), pattern_(std::move(pattern)), expand_(std::move(expand)) {}

  template <typename Input>
  PCollection<T> Expand(Input&& input) const {
    return std::get<0>(expand_(internal::InputOf(input, pattern_, /*keep_errors=*/false)));
  }

  // Adds a second output, which takes the bad records instead, unless `keep` is false.
  auto WithErrors(bool keep = true) const {
    return Composite(name(), [pattern = pattern_, expand = expand_, keep](auto&& input) {
      return expand(internal::InputOf(input, pattern, keep));
    });
  }

 private:
  std::string pattern_;
  Expander expand_;
};

}  // namespace joist
