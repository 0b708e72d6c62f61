#include "joist/transforms/io/sink.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "joist/formats/column_writer.h"
#include "joist/formats/compression.h"
#include "joist/formats/datums.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"
#include "joist/storage/unique_name.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/window_into.h"
#include "joist/transforms/io/lasting_output.h"

namespace joist::internal {
namespace {

// Renames files and removes the shards that they replace. A retry finishes what was begun.
class Publisher {
 public:
  explicit Publisher(const Sink& sink)
      : sink_(sink), files_(storage::FileSystemFor(sink.temporary_folder)) {}

  std::string FinalPath(const WrittenShard& shard) const {
    return sink_.names.Path(shard.label, shard.shard, shard.count);
  }

  // Removes what `stale` picks and what killed runs left behind.
  void Clear(const std::function<bool(const std::string&)>& stale) const {
    const std::string own = storage::BaseName(sink_.temporary_folder);
    const std::vector<storage::FileInfo> files = files_.List(sink_.names.folder());
    ForEach(files.size(), [&](std::size_t i) {
      const storage::FileInfo& file = files[i];
      const bool abandoned =
          sink_.names.IsTemporaryFolder(file.path) && storage::BaseName(file.path) != own;
      if (file.is_folder ? abandoned : stale(file.path)) files_.Remove(file.path);
    });
  }

  // Visits each index, side by side in a bucket.
  void ForEach(std::size_t count, const std::function<void(std::size_t)>& visit) const {
    storage::InParallel(count, storage::CallsAtOnce(sink_.temporary_folder), visit);
  }

  bool IsPublished(const WrittenShard& shard) const {
    return !files_.Stat(shard.path) && files_.Stat(FinalPath(shard));
  }

  std::string Publish(const WrittenShard& shard) const {
    if (!IsPublished(shard)) files_.Rename(shard.path, FinalPath(shard));
    return FinalPath(shard);
  }

 private:
  const Sink& sink_;
  storage::FileSystem& files_;
};

struct FinalizeAllFn {
  void Process(const std::string&, const Iterable<WrittenShard>& written,
               Output<std::string>& out) const {
    const Publisher publisher(*sink);
    const std::vector<WrittenShard> shards = Numbered(written.ToVector());
    std::set<std::string> published;
    std::mutex mutex;
    publisher.ForEach(shards.size(), [&](std::size_t i) {
      const WrittenShard& shard = shards[i];
      if (publisher.IsPublished(shard)) {
        const std::scoped_lock lock(mutex);
        published.insert(storage::BaseName(publisher.FinalPath(shard)));
      } else if (!storage::FileSystemFor(shard.path).Stat(shard.path)) {
        throw Error("the temporary file " + shard.path + " is gone",
                    {.help = "do not run two jobs with the same output at once"});
      }
    });
    // The old shards go first, so that a crash cannot leave a set that is complete but mixed.
    publisher.Clear([&](const std::string& path) {
      return sink->names.IsShard(path) && !published.contains(storage::BaseName(path));
    });
    std::vector<std::string> paths(shards.size());
    publisher.ForEach(shards.size(),
                      [&](std::size_t i) { paths[i] = publisher.Publish(shards[i]); });
    // A job that another SDK has built runs no Pipeline::Finally.
    storage::FileSystemFor(sink->temporary_folder).Remove(sink->temporary_folder);
    for (const std::string& path : paths) out(path);
  }

  // Numbers the shards, and adds an empty one for each number that has none.
  std::vector<WrittenShard> Numbered(std::vector<WrittenShard> shards) const {
    std::ranges::sort(shards, {}, &WrittenShard::path);
    std::set<std::pair<std::string, std::int64_t>> present;
    std::set<std::string> labels;
    if (global) labels.emplace();
    for (std::int64_t next = 0; WrittenShard& shard : shards) {
      if (shard.count == 0) shard = {shard.path, "", next++, std::ssize(shards)};
      present.emplace(shard.label, shard.shard);
      labels.insert(shard.label);
    }
    for (const std::string& label : labels) {
      for (std::int64_t i = 0; i < least; ++i) {
        if (!present.contains({label, i}))
          shards.push_back({ShardFile(*sink).Finish(), label, i, least});
      }
    }
    return shards;
  }

  std::shared_ptr<const Sink> sink;
  std::int64_t least;
  bool global;
};

struct FinalizeEachFn {
  void Process(const WrittenShard& shard, Output<std::string>& out) const {
    const Publisher publisher(*sink);
    const std::string ending = sink->names.Ending(shard.count);
    publisher.Clear([&](const std::string& path) {
      return sink->names.IsShard(path, shard.label) && !path.ends_with(ending);
    });
    out(publisher.Publish(shard));
  }

  std::shared_ptr<const Sink> sink;
};

// Of two sinks with the same shard names, the later would remove the other's shards as stale.
void ClaimNames(Pipeline& pipeline, const ShardNames& names, const std::string& prefix) {
  const std::string claim = Encode(
      pipeline.Once("first shard", [&] { return storage::CanonicalPath(names.Path("", 0, 1)); }));
  const auto is_same = [&](const auto& known) {
    return known.key.ends_with("/first shard") && known.value == claim;
  };
  if (std::ranges::count_if(pipeline.graph().once, is_same) > 1) {
    throw UsageError("two steps write to " + prefix,
                     {.help = "give each its own path, or flatten their inputs into one writer"});
  }
}

}  // namespace

std::shared_ptr<const Sink> Sink::Make(Pipeline& pipeline, const std::string& prefix,
                                       const ShardOptions& options, SinkFormat format,
                                       Schema schema) {
  if (options.num_shards < 0) throw UsageError("the number of shards cannot be negative");
  CheckOutputWillLast(pipeline.options(), prefix);
  ShardNames names(prefix, options.suffix);
  ClaimNames(pipeline, names, prefix);
  storage::FileSystem& files = storage::FileSystemFor(prefix);
  std::string folder = pipeline.Once(pipeline.scope() + " temporary folder",
                                     [&] { return names.NewTemporaryFolder(); });
  pipeline.Finally([&files, folder] { files.Remove(folder); });
  return std::make_shared<Sink>(std::move(names), std::move(format), schema, std::move(folder));
}

ShardFile::ShardFile(const Sink& sink)
    : sink_(sink), path_(storage::JoinPath(sink.temporary_folder, storage::UniqueName())) {
  storage::FileSystem& files = storage::FileSystemFor(path_);
  files.MakeFolders(sink.temporary_folder);
  out_ = files.Create(path_, storage::Durability::kSynced);
  if (sink.format.compressible) {
    out_ = formats::Compress(std::move(out_), formats::CompressionFromName(sink.names.suffix()));
  }
}

ShardFile::~ShardFile() {
  rows_.reset();
  out_.reset();
  try {
    if (!path_.empty()) storage::FileSystemFor(path_).Remove(path_);
  } catch (const Error&) {
    // Ignored: the whole folder is removed when the job ends.
  }
}

void ShardFile::Write(std::string_view line) {
  out_->Write(line);
  out_->Write("\n");
}

void ShardFile::Write(const Row& row) {
  if (!rows_) rows_ = sink_.format.open(*out_, row.schema());
  rows_->Write(row);
}

void ShardFile::Write(const ColumnBatch& batch) {
  if (!rows_) rows_ = sink_.format.open(*out_, sink_.schema);
  if (auto* columns = dynamic_cast<formats::ColumnWriter*>(rows_.get())) {
    return columns->WriteColumns(batch);
  }
  for (const ColumnBatch::Position position : batch.rows) {
    formats::Assemble(batch, position, sink_.schema, scratch_);
    rows_->Write(scratch_);
  }
}

std::string ShardFile::Finish() {
  if (sink_.format.open) {
    if (!rows_) rows_ = sink_.format.open(*out_, sink_.schema);
    rows_->Finish();
  }
  out_->Close();
  return std::exchange(path_, "");
}

PCollection<std::string> Finalize(const PCollection<WrittenShard>& shards,
                                  const std::shared_ptr<const Sink>& sink, std::int64_t least) {
  // A pane's shard has the same name on every attempt, so a retry replaces it.
  if (!shards.bounded()) return shards | ParDo(FinalizeEachFn{sink}).Named("Finalize");
  const bool global = shards.windowing().fn.is_global();
  const PCollection<WrittenShard> all = global ? shards : shards | WindowInto(GlobalWindows());
  return shards.pipeline() | Impulse() |
         ParDo(FinalizeAllFn{sink, least, global}, AsIterable(all)).Named("Finalize");
}

}  // namespace joist::internal
