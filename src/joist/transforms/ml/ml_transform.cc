#include "joist/transforms/ml/ml_transform.h"

#include <map>

#include "joist/model/settings.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/ml/features/analyze.h"
#include "joist/transforms/ml/features/apply.h"
#include "joist/transforms/ml/features/artifacts.h"
#include "joist/transforms/ml/setting_place.h"
#include "joist/transforms/ml/whole_input.h"

namespace joist {
namespace {

using ml::Fitted;

// The features of the operations, in order. Throws SettingError.
std::vector<ml::Feature> FeaturesOf(const std::vector<MLOperation>& operations, Schema schema) {
  std::vector<ml::Feature> features;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    ml::Feature feature{.type = operations[i].type, .config = operations[i].config};
    const std::vector<std::string> columns = std::exchange(feature.config.columns, {});
    const std::string index = std::to_string(i);
    ml::InSetting({"transforms", index, "type"}, [&] { return feature.operation(); });
    ml::InSetting({"transforms", index, "config"}, [&] {
      if (columns.empty()) throw UsageError(feature.type + " needs columns");
      ml::CheckConfig(feature);
    });
    for (std::size_t c = 0; c < columns.size(); ++c) {
      feature.column = columns[c];
      schema = ml::InSetting({"transforms", index, "config", "columns", std::to_string(c)},
                             [&] { return ml::SchemaAfter(feature, schema, false); });
      features.push_back(feature);
    }
  }
  return features;
}

// A feature takes what the one before it on its column gives. So the first on each column share one
// pass over the rows, the second ones the next, and so on.
std::vector<std::vector<Fitted>> InPasses(const std::vector<ml::Feature>& features) {
  std::vector<std::vector<Fitted>> passes;
  std::map<std::string, std::size_t> uses;
  for (std::int64_t order = 0; order < std::ssize(features); ++order) {
    const std::size_t pass = uses[features[order].column]++;
    if (pass == passes.size()) passes.emplace_back();
    passes[pass].push_back({order, features[order]});
  }
  return passes;
}

PCollection<Row> AnalyzeAndApply(PCollection<Row> rows, const MLTransformSettings& settings) {
  if (settings.transforms.empty()) throw UsageError("write_artifact_location needs transforms");
  const std::string& folder = settings.write_artifact_location;
  const bool keep_scalars = settings.keep_scalars.value_or(false);
  const auto passes = InPasses(FeaturesOf(settings.transforms, rows.schema()));
  // A worker that starts late would find this job's own artifacts, so only the launch looks.
  if (!settings.overwrite &&
      rows.pipeline().Once("taken", [&] { return ml::HasArtifacts(folder); })) {
    throw SettingError({"write_artifact_location"}, "there are artifacts in " + folder + " already",
                       {.help = "replay them with read_artifact_location, or set overwrite: true"});
  }

  std::vector<PCollection<Fitted>> learnt;
  for (const std::vector<Fitted>& pass : passes) {
    const PCollection<ml::Block> blocks = ml::PackBlocks(rows, pass);
    learnt.push_back(ml::Analyze(blocks, pass));
    rows = ml::ApplyFeatures(blocks, rows.schema(), pass, learnt.back(), keep_scalars);
  }
  const auto save = [folder, keep_scalars](const Iterable<Fitted>& all, Output<std::string>& out) {
    std::vector<Fitted> features;
    for (const Fitted& fitted : all) features.push_back(fitted);
    ml::WriteArtifacts(folder, std::move(features), keep_scalars);
    out(folder);
  };
  ml::WithAll<std::string>(learnt.size() == 1 ? learnt[0] : learnt | Flatten(), "Save", save);
  return rows;
}

PCollection<Row> Replay(PCollection<Row> rows, const MLTransformSettings& settings) {
  if (!settings.transforms.empty()) {
    throw SettingError({"transforms"}, "read_artifact_location takes no transforms",
                       {.help = "it replays those that were saved"});
  }
  const std::string& folder = settings.read_artifact_location;
  Pipeline& pipeline = rows.pipeline();
  const auto saved = pipeline.Once("attributes", [&] { return ml::ReadAttributes(folder); });
  const bool keep_scalars = settings.keep_scalars.value_or(saved.keep_scalars);
  for (const std::vector<Fitted>& pass : InPasses(saved.transforms)) {
    const auto load = [folder, pass](const std::string&, Output<Fitted>& out) {
      for (const Fitted& one : pass)
        out({one.order, one.feature, ml::ReadTokens(folder, one.feature)});
    };
    const PCollection<ml::Block> blocks = ml::PackBlocks(rows, pass);
    const PCollection<Fitted> loaded = pipeline | Impulse() | ParDo(load).Named("Load");
    rows = ml::ApplyFeatures(blocks, rows.schema(), pass, loaded, keep_scalars);
  }
  return rows;
}

RowCollections Expand(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const auto settings = FromRow<MLTransformSettings>(config);
  const bool reads = !settings.read_artifact_location.empty();
  if (reads == !settings.write_artifact_location.empty()) {
    throw UsageError("MLTransform needs one of write_artifact_location and read_artifact_location");
  }
  const PCollection<Row>& rows = inputs.at("input");
  return {{"output", reads ? Replay(rows, settings) : AnalyzeAndApply(rows, settings)}};
}

}  // namespace

RowsToRows MLTransform(const MLTransformSettings& settings) {
  return UseBuiltIn(RegisterMLTransform, "MLTransform", ConfigFrom(settings));
}

void RegisterMLTransform(Registry& registry) {
  registry.Add({.name = "MLTransform",
                .description = "Scales, buckets and numbers columns by statistics of all rows, or "
                               "by those that an earlier run saved.",
                .config = DeclareConfig<MLTransformSettings>(),
                .inputs = {"input"},
                .outputs = {"output"},
                .expand = Expand});
}

}  // namespace joist
