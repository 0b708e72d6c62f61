#include "joist/transforms/dataset/plan_shards.h"

#include <set>

#include "joist/model/metrics.h"
#include "joist/model/settings.h"
#include "joist/storage/unique_name.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/core/reshuffle.h"
#include "joist/transforms/dataset/license_filter.h"
#include "joist/transforms/dataset/manifests.h"
#include "joist/transforms/dataset/planned_row.h"
#include "joist/transforms/dataset/receipt.h"
#include "joist/transforms/dataset/rejects.h"
#include "joist/transforms/dataset/shard_cutter.h"
#include "joist/transforms/dataset/start_orders.h"
#include "joist/transforms/image/prepare_images.h"

namespace joist::dataset {
namespace {

Schema PlannedSchema(const std::vector<Field>& kept) {
  const FieldType text = formats::Text();
  std::vector<Field> fields = {{"id", text}, {"url", text}, {"caption", text}};
  fields.append_range(kept);
  fields.push_back({std::string(kChecksumField), text});
  fields.push_back({std::string(kFileField), text});
  fields.push_back({std::string(kStatusField), FieldTypeOf<std::optional<ImageStatus>>()});
  fields.push_back({std::string(kPlaceField), FieldTypeOf<Place>()});
  return Schema(std::move(fields));
}

// What earlier runs have left to do.
struct Remaining {
  Remaining(const Layout& layout, bool retry) {
    const std::vector<Receipt> receipts = ReadReceipts(layout);
    round = retry ? NextRound(receipts) : LatestRound(receipts);
    for (const Receipt& receipt : receipts) {
      if (receipt.round == round.number) finished_shards.insert(receipt.shard);
      if (receipt.round != round.number - 1) continue;
      ForEachReject(layout, receipt, [&](const RejectedRow& reject) {
        if (std::ssize(retried) <= reject.row) retried.resize(reject.row + 1);
        retried[reject.row] = reject.retryable;
      });
    }
  }

  bool Includes(std::int64_t row) const {
    return round.number == 0 || (row < std::ssize(retried) && retried[row]);
  }

  Round round;
  std::set<std::int64_t> finished_shards;
  std::vector<bool> retried;  // By row number.
};

// Lays a manifest's record out as a planned row.
class RowBuilder {
 public:
  RowBuilder(Schema schema, bool is_first_round)
      : row_(schema),
        file_(schema.IndexOf(kFileField)),
        status_(schema.IndexOf(kStatusField)),
        place_(schema.IndexOf(kPlaceField)),
        first_rows_left_(is_first_round ? kFirstRows : 0) {}

  const Row& FromRecord(const Row& record, const std::string& file, Place place) {
    const bool has_id = !TextOf(record[Manifests::kId]).empty();
    row_[0] = has_id ? record[Manifests::kId] : Value(std::to_string(place.row));
    row_[1] = record[Manifests::kUrl];
    row_[2].Mutable<std::string>() = TextOf(record[Manifests::kCaption]);
    // In both, the checksum follows the kept columns.
    for (std::size_t i = Manifests::kFirstKept; i < record.size(); ++i) {
      row_[i - Manifests::kFirstKept + kFirstPlannedKept] = record[i];
    }
    row_[status_] = Value();
    place.among_first = first_rows_left_ > 0 && !TextOf(record[Manifests::kUrl]).empty();
    if (place.among_first) --first_rows_left_;
    return At(file, place);
  }

  const Row& FromFault(const Rejection& fault, const std::string& file, const Place& place) {
    row_ = Row(row_.schema());
    row_[2] = std::string();  // As in other rows, so that a step that edits captions can take it.
    row_[status_] = ToRow(ImageStatus{.cause = fault.cause, .detail = fault.detail});
    return At(file, place);
  }

  static std::string_view TextOf(const Value& value) {
    return value.is_null() ? std::string_view() : value.AsString();
  }

 private:
  const Row& At(const std::string& file, const Place& place) {
    row_[file_].Mutable<std::string>() = file;
    ToValue(place, row_[place_]);
    return row_;
  }

  Row row_;
  std::size_t file_;
  std::size_t status_;
  std::size_t place_;
  int first_rows_left_;
};

struct PlanFn {
  void Process(const std::string& /*impulse*/, Output<Parcel>& out, Context& context) const {
    const Layout layout(settings.output);
    CarryOutOrders(layout, run);
    const Remaining remaining(layout, settings.retry);
    if (remaining.round.finished) return;

    LicenseFilter filter(licenses);
    RowBuilder builder(schema, remaining.round.number == 0);
    ShardCutter cutter(remaining.round, remaining.finished_shards, settings.shard_rows, schema,
                       [&](Parcel parcel) { out(std::move(parcel)); });
    Place place;
    Row record;
    for (const std::string& file : manifests.files()) {
      const auto reader = manifests.Open(file);
      for (auto status = reader->Next(record); status != formats::ReadStatus::kEnd;
           status = reader->Next(record)) {
        if (++place.row % kRowsPerCheck == 0) {
          context.ThrowIfCancelled();
          CountRows(kRowsRead, kRowsPerCheck);
        }
        if (!remaining.Includes(place.row)) continue;
        place.line = reader->line();
        if (status == formats::ReadStatus::kRejected) {
          cutter.Add(builder.FromFault(reader->rejection(), file, place), nullptr);
        } else if (filter.Keeps(RowBuilder::TextOf(record[Manifests::kLicense]))) {
          cutter.Add(builder.FromRecord(record, file, place), &record);
        } else {
          cutter.CountUnlicensed();
        }
      }
    }
    filter.WarnOfUnusedNames();
    cutter.Finish(layout);
    CountRows(kPlansDone, 1);
  }

  static constexpr std::int64_t kRowsPerCheck = 1000;

  PlanSettings settings;
  Manifests manifests;
  std::vector<std::string> licenses;
  Schema schema;
  std::string run;
};

struct UnpackFn {
  void Process(Parcel&& parcel, Output<Row>& out) const {
    const Parcel taken = std::move(parcel);  // So that it is freed before the long wait for images.
    const std::size_t place = schema.IndexOf(kPlaceField);
    ByteReader rows(taken.rows, schema);
    for (const ShardPlan& plan : taken.shards) {
      for (std::int64_t i = 0; i < plan.rows; ++i, out.Commit()) {
        Row& row = out.Slot();
        Coder<Row>::Decode(rows, row);
        ToValue(plan, row[place].Mutable<Row>()["shard"]);
      }
    }
  }

  Schema schema;
};

void Resolve(Row& config) {
  const auto settings = FromRow<PlanSettings>(config);
  ToValue(FindManifests(settings.manifests, settings.output), config["manifests"]);
}

RowCollections Expand(Pipeline& pipeline, const Row& config, const RowCollections& /*inputs*/) {
  const auto settings = FromRow<PlanSettings>(config);
  if (settings.shard_rows < 1) throw UsageError("--shard-rows must be 1 or more");
  const auto reading = FromRow<ManifestSettings>(config);
  const Manifests manifests(settings.manifests, reading);
  const Schema schema = PlannedSchema(manifests.kept());
  const std::string run = pipeline.Once("run", storage::UniqueName);  // RunName reads it.
  const auto rows = pipeline | Impulse() |
                    ParDo(PlanFn{settings, manifests, reading.license, schema, run}).Named("Plan") |
                    Reshuffle({.bundle_per_element = true}) |
                    ParDo(UnpackFn{schema}).Named("Unpack");
  return {{"output", rows.WithSchema(schema)}};
}

}  // namespace

void RegisterPlanShards(Registry& registry) {
  registry.Add(
      {.name = "PlanShards",
       .description = "Reads manifests and deals their rows out, keeping each shard in one bundle.",
       .config = DeclareConfig<PlanSettings, ManifestSettings>(),
       .outputs = {"output"},
       .resolve = Resolve,
       .expand = Expand});
}

std::string RunName(const Graph& graph, const BuiltIn& plan_shards) {
  return Decode<std::string>(graph.once.at(plan_shards.first_once).value);
}

}  // namespace joist::dataset
