#include "joist/transforms/components/preprocess.h"

#include "joist/base/format.h"
#include "joist/base/log.h"
#include "joist/base/units.h"
#include "joist/model/settings.h"
#include "joist/storage/path.h"
#include "joist/transforms/components/artifact_paths.h"
#include "joist/transforms/components/caption_row.h"
#include "joist/transforms/core/combiners.h"
#include "joist/transforms/dataset/access_advice.h"
#include "joist/transforms/dataset/license_filter.h"
#include "joist/transforms/dataset/manifests.h"
#include "joist/transforms/image/prepare_images.h"
#include "joist/transforms/io/records.h"
#include "joist/transforms/text/caption.h"

namespace joist::components {
namespace {

using dataset::Manifests;

constexpr const char* kSampleSchema =
    R"({"namespace": "preprocessing.example", "type": "record", "name": "Sample", "fields": [)"
    R"({"name": "id", "type": "int"}, {"name": "caption", "type": "string"}, )"
    R"({"name": "image", "type": "bytes"}]})";
// Few enough that every thread gets a bundle, and so a shard, to write.
constexpr std::int64_t kRowsAtOnce = 2000;

// What rows are counted under, besides the causes of rejection.
const std::string kWritten = "(written)";
const std::string kFiltered = "(filtered)";

// A row on its way. One that has failed keeps its status and travels with the others.
struct Candidate {
  std::string file;
  std::int64_t line = 0;
  std::int64_t row = 0;  // In its file.
  std::optional<std::string> id;
  std::optional<std::string> url;
  std::string caption;
  std::optional<ImageStatus> status;
};
JOIST_SCHEMA(Candidate, file, line, row, id, url, caption, status);

struct Sample {
  std::int32_t id = 0;
  std::string caption;
  Bytes image;
};
JOIST_SCHEMA(Sample, id, caption, image);

struct Counts {
  std::int64_t written = 0;
  std::int64_t filtered = 0;
  std::int64_t rejected = 0;
  std::int64_t shards = 0;
};
JOIST_SCHEMA(Counts, written, filtered, rejected, shards);

using ByUrl = KV<std::string, Candidate>;

struct ReadFn {
  void Process(const SourceFile& file, Output<ByUrl>& out, Output<std::string>& outcomes,
               Context& context) const {
    dataset::LicenseFilter filter(licenses);
    const auto reader =
        Manifests({file.path}, {.id_column = "id", .license = licenses}).Open(file.path);
    Row record;
    std::int64_t rows = 0;
    for (formats::ReadStatus status;
         (status = reader->Next(record)) != formats::ReadStatus::kEnd;) {
      context.ThrowIfCancelled();
      Candidate row{.file = file.path, .line = reader->line(), .row = ++rows};
      if (status == formats::ReadStatus::kRejected) {
        row.status = {reader->rejection().cause, reader->rejection().detail};
      } else if (filter.Keeps(TextOf(record[Manifests::kLicense]).value_or(""))) {
        row.id = TextOf(record[Manifests::kId]);
        row.url = TextOf(record[Manifests::kUrl]);
        if (row.url) row.url = Locate(*row.url);
        row.caption = TextOf(record[Manifests::kCaption]).value_or("");
        if (!ParseId(row.id.value_or("")))
          row.status = {"bad_id", "the id is not a 32-bit integer"};
      } else {
        outcomes(kFiltered);
        continue;
      }
      std::string url = row.url.value_or("");
      out({std::move(url), std::move(row)});
    }
  }

  std::vector<std::string> licenses;
};

void Ungroup(const KV<std::string, Iterable<Candidate>>& group, Output<Row>& out) {
  for (const Candidate& row : group.value) out(ToRow(row));
}

void Sort(Row&& row, Output<Sample>& samples, Output<Candidate>& rejects,
          Output<std::string>& outcomes) {
  auto candidate = FromRow<Candidate>(row);
  if (row["image"].is_null()) {
    outcomes(candidate.status->cause);
    return rejects(std::move(candidate));
  }
  samples({*ParseId(*candidate.id), CleanCaption(candidate.caption),
           std::move(row["image"].Mutable<std::string>())});
  outcomes(kWritten);
}

// Lists the rejected rows, and judges the run.
struct FinishFn {
  void Process(const std::string& /*impulse*/,
               const Iterable<KV<std::string, std::int64_t>>& outcomes,
               const Iterable<Candidate>& rejects, const Iterable<std::string>& shards,
               Output<Row>& out) const {
    dataset::Tally causes;
    for (const auto& [outcome, count] : outcomes) causes[outcome] = count;
    const Counts counts{causes[kWritten], causes[kFiltered], std::ssize(rejects),
                        std::ssize(shards)};
    causes.erase(kWritten);
    causes.erase(kFiltered);
    const std::string summary = Formatted(
        "{} in {}; {} left out by licence; {} rejected{}", CountOf(counts.written, "sample"),
        CountOf(counts.shards, "shard"), CountOf(counts.filtered, "row"),
        FormatCount(counts.rejected), causes.empty() ? "" : " (" + dataset::Describe(causes) + ")");
    std::string help = counts.rejected > 0 ? ListRejects(rejects) : "";
    const auto licensed = static_cast<double>(counts.written + counts.rejected);
    if (counts.written == 0 || static_cast<double>(counts.rejected) > max_rejected * licensed) {
      if (licensed == 0 && counts.filtered > 0)
        help = "choose licences with --license or --any-license";
      throw Error(counts.written == 0 ? "no sample was made"
                                      : "more rows were rejected than --max-rejected allows",
                  {.cause = summary, .help = help});
    }
    Log(summary + (help.empty() ? "" : "\nnote: " + help));
    out(ToRow(counts));
  }

  // Returns what to tell the user.
  std::string ListRejects(const Iterable<Candidate>& rejects) const {
    std::unique_ptr<storage::OutputStream> file;
    if (!rejected_path.empty()) {
      storage::FileSystem& files = storage::FileSystemFor(rejected_path);
      files.MakeFolders(storage::ParentPath(rejected_path));
      file = files.Create(rejected_path, storage::Durability::kNone);
    }
    dataset::AccessAdvice advice;
    for (const Candidate& row : rejects) {
      const dataset::RejectedRow rejected{.file = row.file,
                                          .line = row.line,
                                          .row = row.row,
                                          .cause = row.status->cause,
                                          .detail = row.status->detail,
                                          .retryable = row.status->transient,
                                          .id = row.id,
                                          .url = row.url};
      advice.Add(rejected);
      if (file) file->Write(dataset::ToJsonLine(rejected));
    }
    if (file) file->Close();
    return (file ? "the rejected rows are in " + rejected_path
                 : "rejected_path would list the rejected rows") +
           (advice.rows() > 0 ? "; if you trust the manifest, add " + advice.Flags() : "");
  }

  std::string rejected_path;
  double max_rejected;
};

std::vector<std::string> LicensesOf(const PreprocessSettings& settings) {
  if (settings.any_license && !settings.license.empty()) {
    throw UsageError("give licences or take any, not both");
  }
  if (settings.any_license || !settings.license.empty()) return settings.license;
  return {"Attribution License", "No known copyright restrictions"};
}

RowCollections Expand(Pipeline& pipeline, const Row& config, const RowCollections& /*inputs*/) {
  const auto paths = FromRow<PreprocessPaths>(config);
  const auto settings = FromRow<PreprocessSettings>(config);
  if (!(settings.max_rejected >= 0 && settings.max_rejected <= 1)) {
    throw UsageError("max_rejected is a share, from 0 to 1");
  }
  const auto [read, filtered] =
      pipeline | MatchFiles(paths.path) | ParDo(ReadFn{LicensesOf(settings)}).Named("Read");
  // Grouping spreads the rows over the workers, and keeps a picture's captions with one fetch.
  const auto rows =
      (read | GroupByKey() | ParDo(Ungroup).Named("Ungroup")).WithSchema(SchemaOf<Candidate>());

  Registry registry;
  RegisterPrepareImages(registry);
  const Row prepare = ConfigFrom(
      ImageFields{.manifest_field = "file", .status_field = "status", .rows_at_once = kRowsAtOnce},
      ImageSettings{.size = settings.size, .resize = settings.resize, .encode = "torch"},
      FromRow<AccessSettings>(config), FromRow<NetworkSettings>(config));
  const auto [samples, rejects, outcomes] =
      registry.Apply(pipeline, "PrepareImages", prepare, {{"input", rows}}).at("output") |
      ParDo(Sort).Named("Sort");
  const auto shards = samples | WriteAvro(paths.output_prefix, {.suffix = ".avro"},
                                          {settings.codec, kSampleSchema});

  const auto tally = std::vector{filtered, outcomes} | Flatten() | CountPerElement();
  const auto counts = pipeline | Impulse() |
                      ParDo(FinishFn{paths.rejected_path, settings.max_rejected}, AsIterable(tally),
                            AsIterable(rejects), AsIterable(shards))
                          .Named("Finish");
  return {{"output", counts.WithSchema(SchemaOf<Counts>())}};
}

}  // namespace

void RegisterPreprocessCaptions(Registry& registry) {
  std::vector<ConfigField> config =
      DeclareConfig<PreprocessPaths, PreprocessSettings, AccessSettings, NetworkSettings>();
  config[0].fallback = config[1].fallback = Value();  // Makes these two paths required.
  registry.Add({.name = "PreprocessCaptions",
                .description = "Makes Avro shards of cleaned captions and torch tensors, as the "
                               "preprocessing step of Beam's Kubeflow example does.",
                .config = std::move(config),
                .outputs = {"output"},
                .expand = Expand});
}

}  // namespace joist::components
