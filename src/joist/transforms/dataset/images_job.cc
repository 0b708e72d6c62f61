#include "joist/transforms/dataset/images_job.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "joist/base/digest.h"
#include "joist/base/format.h"
#include "joist/base/units.h"
#include "joist/formats/json.h"
#include "joist/model/settings.h"
#include "joist/storage/file_system.h"
#include "joist/storage/path.h"
#include "joist/transforms/dataset/blocks.h"
#include "joist/transforms/dataset/output_folder.h"
#include "joist/transforms/dataset/plan_shards.h"
#include "joist/transforms/dataset/planned_row.h"
#include "joist/transforms/dataset/shard_cutter.h"
#include "joist/transforms/dataset/start_orders.h"
#include "joist/transforms/image/prepare_images.h"
#include "joist/transforms/text/clean_captions.h"

namespace joist::dataset {
namespace {

// The job streams, so more memory than this would only lengthen its queues.
constexpr std::uint64_t kMemoryPerThread = 64 * kMiB;

std::int64_t DefaultShardRows(const image::PrepareOptions& options) {
  using enum image::Encoding;
  constexpr std::int64_t kShardBytes = 1'000'000'000;
  constexpr std::int64_t kBytesBesidesPixels = 8 * kKiB;
  const std::int64_t most = PlanSettings().shard_rows;
  if (options.encode.encoding != kNpy && options.encode.encoding != kTorch) return most;
  // Two modes leave the size to the pictures, and get a generous guess.
  std::int64_t pixels = options.resize.size.area();
  if (options.resize.mode == image::ResizeMode::kShortest) pixels *= 2;
  if (options.resize.mode == image::ResizeMode::kNone) pixels = 1'000'000;
  const std::int64_t bytes = pixels * (options.encode.encoding == kTorch ? 12 : 3);
  return std::clamp<std::int64_t>(kShardBytes / (bytes + kBytesBesidesPixels), 1, most);
}

// Gives each setting one spelling, so that the same job is known again however it is typed.
void Normalize(ImagesJob& job) {
  const image::PrepareOptions options = ToPrepareOptions(job.image);
  job.image.size = Formatted("{}x{}", options.resize.size.width, options.resize.size.height);
  job.dataset.shard_rows = job.dataset.shard_rows.value_or(DefaultShardRows(options));
  job.manifests = FindManifests(job.manifests, job.output);
  std::ranges::sort(job.manifest.license);
  for (std::string& root : job.access.image_root) root = storage::CanonicalPath(root);
}

PipelineOptions WithJobDefaults(PipelineOptions options, const Layout& layout) {
  if (options.memory_per_thread == 0 || options.memory_per_thread > kMemoryPerThread) {
    options.memory_per_thread = kMemoryPerThread;
  }
  // The plan is as large as the manifests, and the output's disk is the one known to have room.
  if (options.temp_folder.empty() && !options.dry_run && options.runner == RunnerKind::kEmbedded &&
      !storage::IsBucketPath(layout.folder())) {
    options.temp_folder = layout.scratch();
  }
  return options;
}

void Build(Pipeline& pipeline, const ImagesJob& job, bool retry) {
  Registry registry;
  RegisterPlanShards(registry);
  RegisterCleanCaptions(registry);
  RegisterPrepareImages(registry);
  RegisterWriteShards(registry);

  const PlanSettings plan{job.manifests, job.output, *job.dataset.shard_rows, retry};
  const ImageFields fields{.checksum_field = std::string(kChecksumField),
                           .manifest_field = std::string(kFileField),
                           .status_field = std::string(kStatusField),
                           .rows_at_once = std::max(plan.shard_rows, kParcelRows)};
  const WriteSettings write{job.output, job.dataset.format, job.image.encode,
                            job.dataset.max_rejected};

  auto rows = registry.Apply(pipeline, "PlanShards", ConfigFrom(plan, job.manifest)).at("output");
  const auto apply = [&](std::string_view name, const Row& config) {
    return registry.Apply(pipeline, name, config, {{"input", rows}});
  };
  if (job.dataset.clean_captions) rows = apply("CleanCaptions", {}).at("output");
  rows =
      apply("PrepareImages", ConfigFrom(fields, job.image, job.access, job.network)).at("output");
  apply("WriteShards", ConfigFrom(write));
}

// Of a pipeline from Build.
std::string RunName(const Pipeline& pipeline) {
  return dataset::RunName(pipeline.graph(), pipeline.graph().built_ins.front());
}

template <typename Settings>
Json ToJson(const Settings& settings) {
  return Json::parse(formats::ToJson(ToRow(settings)));
}

// A manifest is known by its contents, so touching it changes nothing and any edit shows.
Json DescribeInput(const std::string& file) {
  Digest digest(Digest::Kind::kSha256);
  ForEachBlock(file, [&](std::string_view block) { digest.Add(block); });
  std::string path;
  formats::AppendJsonString(file, path);
  return {{"path", Json::parse(path)}, {"sha256", digest.Finish()}};
}

JobRecord Describe(const ImagesJob& job) {
  JobRecord record{.inputs = Json::array(),
                   .settings = {{"format", job.dataset.format},
                                {"shard_rows", *job.dataset.shard_rows},
                                {"clean_captions", job.dataset.clean_captions},
                                {"ignore_robots_tag", job.access.ignore_robots_tag}},
                   .access = ToJson(job.access)};
  record.settings.update(ToJson(job.image));
  record.settings.update(ToJson(job.manifest));
  for (const std::string& file : job.manifests) record.inputs.push_back(DescribeInput(file));
  return record;
}

// The built-ins that rows have passed through, the first one first.
std::vector<const BuiltIn*> Ancestors(const PCollection<Row>& rows) {
  const Graph& graph = rows.pipeline().graph();
  std::set<const Collection*> upstream = {rows.collection()};
  std::vector<const BuiltIn*> ancestors;
  for (const BuiltIn& built_in : std::views::reverse(graph.built_ins)) {
    const auto feeds = [&](const Collection* output) { return upstream.contains(output); };
    bool is_ancestor = false;
    for (std::size_t step = built_in.first_step; step < built_in.end_step; ++step) {
      is_ancestor = is_ancestor || std::ranges::any_of(graph.steps[step]->outputs, feeds);
    }
    if (!is_ancestor) continue;
    ancestors.insert(ancestors.begin(), &built_in);
    for (const auto& [tag, input] : built_in.inputs) upstream.insert(input);
  }
  return ancestors;
}

// WriteShards would notice, but only once an old dataset had been overwritten.
void RefuseIfItRegroups(const BuiltIn& step) {
  constexpr auto kRegrouping = std::to_array<std::string_view>(
      {"Combine", "Explode", "Filter", "Join", "Partition", "Reshuffle"});
  const auto is_planned = [](const auto& input) {
    return input.value->schema.Find(kPlaceField).has_value();
  };
  if (std::ranges::contains(kRegrouping, step.name) &&
      std::ranges::any_of(step.inputs, is_planned)) {
    throw UsageError(Formatted("WriteShards cannot take rows that have been through {}", step.name),
                     {.help = kKeepRowsTogether});
  }
}

}  // namespace

void TakeFolderOfPipeline(const PCollection<Row>& rows, WriteSettings& settings) {
  ImagesJob job{.dataset = {.format = settings.format}};
  OutputFolder::Request request{.overwrite = settings.overwrite};
  bool prepared = false;
  Json others = Json::array();
  for (const BuiltIn* step : Ancestors(rows)) {
    if (step->name == "PlanShards" && job.output.empty()) {
      const auto plan = FromRow<PlanSettings>(step->config);
      job.manifests = plan.manifests;
      job.output = plan.output;
      job.dataset.shard_rows = plan.shard_rows;
      request.retry = plan.retry;
      request.run = RunName(rows.pipeline().graph(), *step);
      FromRow(step->config, job.manifest);
    } else if (step->name == "PrepareImages" && !std::exchange(prepared, true)) {
      FromRow(step->config, job.image);
      FromRow(step->config, job.access);
      settings.encode = job.image.encode;
    } else if (step->name == "CleanCaptions" && step->config["field"] == Value("caption") &&
               others.empty()) {
      job.dataset.clean_captions = true;
    } else {
      RefuseIfItRegroups(*step);
      others.push_back({{step->name, Json::parse(formats::ToJson(step->config))}});
    }
  }
  if (job.output.empty() ||
      storage::CanonicalPath(job.output) != storage::CanonicalPath(settings.output)) {
    throw UsageError("WriteShards needs its rows from a PlanShards with the same \"output\"");
  }
  if (rows.pipeline().options().dry_run) return;

  Normalize(job);
  request.job = Describe(job);
  if (!others.empty()) request.job.settings[kOtherSteps] = others;
  auto folder = std::make_shared<OutputFolder>(Layout(job.output), request);
  rows.pipeline().Finally([folder]() mutable { folder.reset(); });
}

std::optional<Summary> RunImagesJob(ImagesJob job, const PipelineOptions& options,
                                    const std::function<void(Pipeline&)>& run) {
  if (job.output.empty()) throw UsageError("--output needs the name of a folder");
  Normalize(job);
  const Layout layout(job.output);
  Pipeline first(WithJobDefaults(options, layout));
  Build(first, job, /*retry=*/false);
  if (options.dry_run) {
    run(first);
    return std::nullopt;
  }

  const OutputFolder folder(
      layout, {.job = Describe(job), .run = RunName(first), .overwrite = job.dataset.overwrite});
  const Round& latest = folder.latest_round();
  run(first);

  const bool resumed_a_retry = latest.number > 0 && !latest.finished;
  const bool wants_retry =
      (job.dataset.retry_rejected && !resumed_a_retry) || folder.lost_a_round();
  if (wants_retry && !Retryable(ReadReceipts(layout)).empty()) {
    Pipeline retry(first.requested_options());
    Build(retry, job, /*retry=*/true);
    WithdrawSummary(layout);
    run(retry);
  }
  return ReadSummary(layout);
}

bool HasBegun(const ImagesJob& job, const Pipeline& pipeline) {
  try {
    return !AreOrdersWaiting(Layout(job.output), RunName(pipeline));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace joist::dataset
