#pragma once

// The part of writing files that does not depend on the type of the elements.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "joist/formats/writer.h"
#include "joist/model/pipeline.h"
#include "joist/model/struct_schema.h"
#include "joist/storage/file_system.h"
#include "joist/transforms/io/shard_names.h"

namespace joist {

struct ColumnBatch;

struct ShardOptions {
  // Ends each name. Text and archives are compressed when it ends in ".gz" or ".zst".
  std::string suffix;
  // Zero lets the runner choose, which saves a shuffle; windowed output then gets one a pane.
  std::int64_t num_shards = 0;
};

namespace internal {

struct SinkFormat {
  // Null for lines of text.
  std::function<std::unique_ptr<formats::RowWriter>(storage::OutputStream&, Schema)> open;
  // False for a format that compresses its own blocks, whatever the suffix says.
  bool compressible = true;
};

// One application of a file sink.
struct Sink {
  // Arranges for the temporary folder to be removed when the job ends.
  static std::shared_ptr<const Sink> Make(Pipeline& pipeline, const std::string& prefix,
                                          const ShardOptions& options, SinkFormat format,
                                          Schema schema);

  ShardNames names;
  SinkFormat format;
  Schema schema;
  std::string temporary_folder;
};

// A whole file that still has its temporary name.
struct WrittenShard {
  std::string path;
  std::string label;
  std::int64_t shard = 0;
  std::int64_t count = 0;  // Zero when the shards are numbered at the end.
};
JOIST_SCHEMA(WrittenShard, path, label, shard, count);

// A file under a temporary name, which is removed again unless it is finished.
class ShardFile {
 public:
  explicit ShardFile(const Sink& sink);
  ShardFile(const ShardFile&) = delete;
  ~ShardFile();

  void Write(std::string_view line);
  void Write(const Row& row);
  // Of the sink's schema.
  void Write(const ColumnBatch& batch);
  template <HasSchema T>
  void Write(const T& value) {
    ToRow(value, scratch_);
    Write(scratch_);
  }

  // Returns the temporary name.
  std::string Finish();

 private:
  const Sink& sink_;
  std::string path_;
  std::unique_ptr<storage::OutputStream> out_;
  std::unique_ptr<formats::RowWriter> rows_;
  Row scratch_;
};

// Gives shards their final names and emits those. A bounded output replaces all shards of an
// earlier run, in one step once all are whole; an unbounded one replaces them pane by pane.
// Each window of a bounded output gets `least` files, even if some are empty.
PCollection<std::string> Finalize(const PCollection<WrittenShard>& shards,
                                  const std::shared_ptr<const Sink>& sink, std::int64_t least);

}  // namespace internal
}  // namespace joist
