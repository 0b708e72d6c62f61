#include "joist/transforms/dataset/inspect.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <ranges>
#include <set>

#include "joist/base/byte_budget.h"
#include "joist/base/digest.h"
#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/base/thread_pool.h"
#include "joist/base/units.h"
#include "joist/formats/table.h"
#include "joist/image/image.h"
#include "joist/storage/file_system.h"
#include "joist/storage/parallel.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/blocks.h"
#include "joist/transforms/dataset/shard_reader.h"

namespace joist::dataset {
namespace {

constexpr std::size_t kFirstRows = 3;
constexpr std::size_t kMostProblems = 20;

std::optional<storage::FileInfo> Stat(const std::string& path) {
  return storage::FileSystemFor(path).Stat(path);
}

// Hands over a shard's bytes in the order that its checksum covers them.
void ForEachBlockOfShard(const std::string& shard,
                         const std::function<void(std::string_view)>& visit) {
  if (!Stat(storage::JoinPath(shard, kFolderIndex))) return ForEachBlock(shard, visit);
  const int at_once = storage::CallsAtOnce(shard);
  for (const auto names : FilesOfFolderShard(shard) | std::views::chunk(at_once)) {
    std::vector<std::string> files(names.size());
    storage::InParallel(files.size(), at_once, [&](std::size_t i) {
      files[i] = storage::ReadFile(storage::JoinPath(shard, names[i]));
    });
    std::ranges::for_each(files, visit);
  }
}

Json DescribeImage(const std::string& bytes) {
  Json description = {{"bytes", bytes.size()}};
  if (const auto stored = image::ReadStored(bytes)) {
    description.update({{"encoding", image::Name(stored->encoding)},
                        {"width", stored->pixels.size.width},
                        {"height", stored->pixels.size.height}});
  }
  return description;
}

// Reads shards on the caller's thread, and decodes their images on a pool.
class Inspector {
 public:
  Inspector(Inspection& result, int threads) : result_(result), pool_(threads) {}

  void CheckDataset(const Layout& layout) {
    std::vector<Summary::Shard> expected;
    if (Stat(layout.summary())) {
      result_.summary = ReadSummary(layout);
      expected = result_.summary->shards;
      CheckCounts(layout, *result_.summary);
    } else {
      Report("the run did not finish: there is no _summary.json. The same command resumes it");
    }
    std::set<std::string> names;
    for (const Summary::Shard& shard : expected) {
      CheckShard(layout.Path(shard.name), &shard);
      names.insert(shard.name);
    }
    for (const auto& file : storage::FileSystemFor(layout.folder()).List(layout.folder())) {
      const std::string name = storage::BaseName(file.path);
      if (!name.starts_with(kShardPrefix)) continue;
      if (!result_.summary) {
        CheckShard(file.path, nullptr);
      } else if (!names.contains(name)) {
        Report(file.path + " is not in the summary");
      }
    }
  }

  // A shard that was named by itself is still checked against the summary beside it.
  void CheckLoneShard(const std::string& path) {
    const Layout layout(storage::ParentPath(path));
    std::vector<Summary::Shard> shards;
    if (Stat(layout.job()) && Stat(layout.summary())) shards = ReadSummary(layout).shards;
    const auto shard = std::ranges::find(shards, storage::BaseName(path), &Summary::Shard::name);
    CheckShard(path, shard == shards.end() ? nullptr : &*shard);
  }

 private:
  void CheckCounts(const Layout& layout, const Summary& summary) {
    std::int64_t samples = 0;
    for (const Summary::Shard& shard : summary.shards) samples += shard.samples;
    if (samples != summary.written ||
        summary.read != summary.written + summary.filtered + summary.rejected) {
      Report("the counts in " + layout.summary() + " do not add up");
    }
    if (!Stat(layout.rejected())) return Report(layout.rejected() + " is missing");
    std::int64_t lines = 0;
    ForEachBlock(layout.rejected(), [&](auto block) { lines += std::ranges::count(block, '\n'); });
    if (lines != summary.rejected) {
      Report(Formatted("{} has {} lines, not {}", layout.rejected(), lines, summary.rejected));
    }
  }

  void CheckShard(const std::string& path, const Summary::Shard* expected) {
    if (!Stat(path)) return Report(path + " is missing");
    ++result_.shards;
    try {
      const std::int64_t samples = ReadSamples(path, /*written_by_joist=*/expected != nullptr);
      if (expected != nullptr && samples != expected->samples) {
        Report(Formatted("{} holds {} samples, not {}", path, samples, expected->samples));
      }
      Digest digest(Digest::Kind::kSha256);
      ForEachBlockOfShard(path, [&](std::string_view block) {
        digest.Add(block);
        result_.bytes += std::ssize(block);
      });
      if (expected != nullptr && digest.Finish() != expected->sha256) {
        Report(path + " does not have the checksum that the summary records");
      }
    } catch (const Error& error) {
      Report(Formatted("{}: {} {}", path, error.message(), error.details().cause));
    }
  }

  std::int64_t ReadSamples(const std::string& path, bool written_by_joist) {
    ShardReader reader(path);
    if (result_.format.empty()) {
      result_.format = reader.format();
      result_.schema = reader.schema();
    }
    std::int64_t samples = 0;
    for (std::int64_t record = 1; auto next = reader.Next(); ++record) {
      OrRejection<StoredSample>& sample = *next;
      if (!sample) {
        Report(path, record, sample.error());
        continue;
      }
      ++samples;
      ++result_.samples;
      if (result_.first_rows.size() < kFirstRows) {
        if (sample->image) sample->fields["image"] = DescribeImage(*sample->image);
        result_.first_rows.push_back(JsonText(sample->fields));
      } else {
        reader.SkipFields();
      }
      if (!sample->image) continue;
      ByteLease lease = undecoded_.Lease(sample->image->size() + kKiB);
      pool_.Post([=, this, bytes = std::move(*sample->image), lease = std::move(lease)] {
        CheckImage(path, record, bytes, written_by_joist);
      });
    }
    return samples;
  }

  // Another program's "image" may be any kind of picture, or no picture at all.
  void CheckImage(const std::string& path, std::int64_t record, const std::string& bytes,
                  bool written_by_joist) {
    const auto stored = image::ReadStored(bytes);
    if (!stored && (written_by_joist || stored.error().cause != image::kNotAnImage)) {
      return Report(path, record, stored.error());
    }
    const std::scoped_lock lock(mutex_);
    ++result_.images[std::string(stored ? image::Name(stored->encoding) : "other")];
  }

  void Report(const std::string& path, std::int64_t record, const Rejection& fault) {
    Report(Formatted("{}, record {}: {}: {}", path, record, fault.cause, fault.detail));
  }

  void Report(std::string problem) {
    const std::scoped_lock lock(mutex_);
    if (result_.problems.size() > kMostProblems) return;
    result_.problems.push_back(result_.problems.size() < kMostProblems ? std::move(problem)
                                                                       : "and more");
  }

  Inspection& result_;
  std::mutex mutex_;  // Guards the result's images and problems.
  ByteBudget undecoded_{16 * kMiB};
  ThreadPool pool_;
};

std::vector<std::string> LoneShards(const std::string& path) {
  if (Stat(storage::JoinPath(path, kFolderIndex))) return {path};
  const auto info = Stat(path);
  std::vector<std::string> shards;
  for (const storage::FileInfo& file : storage::Match(path)) {
    if (!info || !info->is_folder || formats::FormatFromName(file.path)) {
      shards.push_back(file.path);
    }
  }
  if (shards.empty()) throw UsageError(path + " holds no dataset");
  return shards;
}

}  // namespace

Inspection Inspect(const std::string& path, int threads) {
  Inspection result{.path = path};
  {
    Inspector inspector(result, threads);
    if (const Layout layout(path); Stat(layout.summary()) || Stat(layout.job())) {
      inspector.CheckDataset(layout);
    } else {
      for (const std::string& shard : LoneShards(path)) inspector.CheckLoneShard(shard);
    }
  }
  return result;
}

std::string ToJson(const Inspection& inspection) {
  Json json = {{"path", inspection.path},       {"ok", inspection.problems.empty()},
               {"format", inspection.format},   {"shards", inspection.shards},
               {"samples", inspection.samples}, {"bytes", inspection.bytes},
               {"images", inspection.images},   {"schema", Json::array()},
               {"first_rows", Json::array()},   {"problems", inspection.problems}};
  for (const Field& field : inspection.schema.fields()) {
    json["schema"].push_back({{"name", field.name}, {"type", field.type.ToString()}});
  }
  for (const std::string& row : inspection.first_rows)
    json["first_rows"].push_back(Json::parse(row));
  if (const auto& summary = inspection.summary) {
    json.update({{"status", summary->status},
                 {"read", summary->read},
                 {"written", summary->written},
                 {"filtered", summary->filtered},
                 {"rejected", summary->rejected},
                 {"causes", summary->causes}});
  }
  return JsonText(json, /*indent=*/true);
}

}  // namespace joist::dataset
