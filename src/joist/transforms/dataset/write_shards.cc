#include "joist/transforms/dataset/write_shards.h"

#include <algorithm>
#include <bitset>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "joist/base/format.h"
#include "joist/formats/tfrecord.h"
#include "joist/image/causes.h"
#include "joist/model/settings.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/core/side_input.h"
#include "joist/transforms/dataset/access_advice.h"
#include "joist/transforms/dataset/shard_attempt.h"
#include "joist/transforms/dataset/summary.h"
#include "joist/transforms/io/lasting_output.h"

namespace joist::dataset {
namespace {

std::optional<std::string> TextOf(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(value.AsString());
}

// Emits the number of each shard that it commits.
class WriteFn {
 public:
  WriteFn(Schema input, const WriteSettings& settings)
      : layout_(settings.output),
        file_(input.IndexOf(kFileField)),
        status_(input.IndexOf(kStatusField)),
        place_(input.IndexOf(kPlaceField)) {
    std::vector<Field> kept;
    for (const char* name : {"id", "url", "caption", "image"})
      sources_.push_back(input.IndexOf(name));
    for (std::size_t i = 0; i < input.size(); ++i) {
      if (std::ranges::contains(sources_, i) ||
          std::ranges::contains(kPlanningFields, input[i].name))
        continue;
      sources_.push_back(i);
      kept.push_back(input[i]);
    }
    format_.format = ParseFormat(settings.format);
    format_.image_extension = image::FileExtension(image::ParseEncoding(settings.encode));
    format_.samples = SampleSchema(kept, format_.format);
    sample_ = Row(format_.samples);
    for (const SampleField field : {kId, kUrl, kCaption, kImage}) {
      const Field& given = input[sources_[field]];
      if (given.type.kind == format_.samples[field].type.kind) continue;
      throw UsageError(
          Formatted("a sample's \"{}\" cannot be {}", given.name, given.type.ToString()));
    }
  }

  void StartBundle() {
    started_millis_ = Timestamp::Now().millis;
    arrived_.clear();
  }

  void Process(Row&& row, Output<std::int64_t>& committed) {
    const auto place = FromRow<Place>(row[place_].AsRow());
    RefuseSecondArrival(place, row);
    std::shared_ptr<ShardAttempt>& attempt = attempts_[place.shard.number];
    if (!attempt) {
      attempt = std::make_shared<ShardAttempt>(layout_, format_, place.shard, started_millis_);
    }
    Record(row, place, *attempt);
    CountRows(kRowsDone, 1);
    if (!attempt->has_all_rows()) return;
    attempt->Commit();
    attempts_.erase(place.shard.number);
    committed(place.shard.number);
  }

  void FinishBundle() const {
    if (attempts_.empty()) return;
    throw UsageError(Formatted("some rows of shard {} did not reach WriteShards in its bundle",
                               attempts_.begin()->first),
                     {.help = kKeepRowsTogether});
  }

 private:
  using RowBits = std::bitset<4096>;

  struct FirstRows {
    std::mutex mutex;
    AccessAdvice refused;
  };

  // A shard ends when enough rows have come, so a copy would take the place of another row.
  void RefuseSecondArrival(const Place& place, const Row& row) {
    constexpr std::int64_t kRows = RowBits().size();
    auto has_arrived = arrived_[place.row / kRows][place.row % kRows];
    if (has_arrived) {
      throw UsageError(
          "a row has reached WriteShards twice",
          {.at = Formatted("{}:{}", row[file_].AsString(), place.line), .help = kKeepRowsTogether});
    }
    has_arrived = true;
  }

  void Record(Row& row, const Place& place, ShardAttempt& attempt) {
    auto status = FromRow<ImageStatus>(row[status_].AsRow());
    attempt.AddTimes(status);
    if (status.cause.empty() && format_.format == Format::kTfRecord) {
      if (auto fault = formats::WhyNotAnExample(row)) {
        status.cause = "wrong_type";
        status.detail = *std::move(fault);
      }
    }
    if (status.cause.empty()) return attempt.Write(place.row, ToSample(row, place));
    if (status.cause == image::kTooSmall || status.cause == image::kBadAspectRatio) {
      return attempt.Filter(status.cause);
    }
    RejectedRow reject{.file = row[file_].AsString(),
                       .line = place.line,
                       .row = place.row,
                       .cause = status.cause,
                       .detail = status.detail,
                       .retryable = status.transient || IsAccessRule(status.cause),
                       .id = TextOf(row[sources_[kId]]),
                       .url = TextOf(row[sources_[kUrl]])};
    if (place.among_first) StopIfAllRefused(reject);
    attempt.Reject(std::move(reject));
    CountRows(kRowsRejected, 1);
  }

  Row& ToSample(Row& row, const Place& place) {
    for (std::size_t i = 0; i < sample_.size(); ++i) sample_[i] = std::move(row[sources_[i]]);
    // A null from an added step counts as one in a manifest does.
    if (sample_[kId].is_null()) sample_[kId] = std::to_string(place.row);
    for (const SampleField text : {kUrl, kCaption}) {
      if (sample_[text].is_null()) sample_[text] = std::string();
    }
    return sample_;
  }

  void StopIfAllRefused(const RejectedRow& reject) const {
    const std::scoped_lock lock(first_rows_->mutex);
    first_rows_->refused.Add(reject);
    if (first_rows_->refused.rows() < kFirstRows) return;
    throw UsageError(
        Formatted("the first {} rows were all rejected as {}", kFirstRows, reject.cause),
        {.at = Formatted("{}:{}", reject.file, reject.line),
         .cause = reject.detail,
         .help = "if you trust the manifest, add " + first_rows_->refused.Flags()});
  }

  Layout layout_;
  std::size_t file_;
  std::size_t status_;
  std::size_t place_;
  std::vector<std::size_t> sources_;  // The input's field for each of a sample's.
  ShardFormat format_;
  Row sample_;
  std::int64_t started_millis_ = 0;
  std::map<std::int64_t, std::shared_ptr<ShardAttempt>> attempts_;
  std::map<std::int64_t, RowBits> arrived_;  // In this bundle, by stretches of row numbers.
  // Among this step's copies, as the first rows may span several small shards.
  std::shared_ptr<FirstRows> first_rows_ = std::make_shared<FirstRows>();
};

struct SummarizeFn {
  // The side input only makes this wait for the shards.
  void Process(const std::string& /*impulse*/, const Iterable<std::int64_t>& /*committed*/) const {
    const Layout layout(settings.output);
    Summarize(layout, settings.max_rejected);
    if (!judges) return;
    // A summary that is not complete says why in its first note.
    if (const Summary summary = ReadSummary(layout); summary.status != kComplete) {
      throw Error(summary.notes.front(), {.help = "see " + layout.report()});
    }
  }

  WriteSettings settings;
  bool judges;
};

RowCollections Expand(Pipeline& pipeline, const Row& config, const RowCollections& inputs,
                      TakeFolder take_folder) {
  auto settings = FromRow<WriteSettings>(config);
  if (!(settings.max_rejected >= 0 && settings.max_rejected <= 1)) {
    throw UsageError("--max-rejected takes a fraction from 0 to 1, such as 0.2");
  }
  CheckOutputWillLast(pipeline.options(), settings.output);
  const PCollection<Row>& rows = inputs.at("input");
  const WriteFn refuses_wrong_rows(rows.schema(), settings);
  const auto settled = pipeline.Once("folder", [&]() -> std::optional<WriteSettings> {
    if (take_folder == nullptr) return std::nullopt;
    take_folder(rows, settings);
    return settings;
  });
  settings = settled.value_or(settings);
  const auto committed = rows | ParDo(WriteFn(rows.schema(), settings)).Named("Write");
  pipeline | Impulse() |
      ParDo(SummarizeFn{settings, settled.has_value()}, AsIterable(committed)).Named("Summarize");
  return {};
}

}  // namespace

void RegisterWriteShards(Registry& registry, TakeFolder take_folder) {
  registry.Add({.name = "WriteShards",
                .description = "Commits planned rows shard by shard, then writes the summary.",
                .config = DeclareConfig<WriteSettings>(),
                .inputs = {"input"},
                .expand = std::bind_back(Expand, take_folder)});
}

}  // namespace joist::dataset
