#include "joist/transforms/ml/run_inference.h"

#include <memory>
#include <mutex>

#include "joist/base/setting_error.h"
#include "joist/model/settings.h"
#include "joist/transforms/core/flatten.h"
#include "joist/transforms/ml/inference/in_place.h"
#include "joist/transforms/ml/inference/predictor.h"

namespace joist {
namespace {

constexpr std::int64_t kLargestBatch = 1 << 20;

void CheckSettings(const InferenceSettings& settings) {
  if (settings.min_batch_size < 1 || settings.min_batch_size > settings.max_batch_size ||
      settings.max_batch_size > kLargestBatch) {
    throw UsageError("batch sizes need 1 <= min_batch_size <= max_batch_size <= " +
                     std::to_string(kLargestBatch));
  }
}

void LoadLabels(Pipeline& pipeline, std::vector<ModelOutput>& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<std::string>& path = outputs[i].labels_path;
    if (!path) continue;
    if (!outputs[i].labels.empty()) {
      throw SettingError({"outputs", std::to_string(i)}, "give labels or labels_path, not both");
    }
    outputs[i].labels = pipeline.Once("labels " + *path, [&] { return ml::ReadLabels(*path); });
  }
}

// One session for all the threads of a process, for as long as any needs it.
class SharedModel {
 public:
  SharedModel(std::string path, ml::Signature signature,
              std::shared_ptr<const ml::OnnxModel> loaded)
      : path_(std::move(path)),
        signature_(std::move(signature)),
        kept_(std::move(loaded)),
        model_(kept_) {}

  std::shared_ptr<const ml::OnnxModel> Get() {
    const std::scoped_lock lock(mutex_);
    auto model = model_.lock();
    if (!model) model_ = model = std::make_shared<const ml::OnnxModel>(path_);
    if (model->signature() != signature_) {
      throw UsageError("the model " + path_ +
                       " has other inputs or outputs than at the job's start");
    }
    return model;
  }

 private:
  std::string path_;
  ml::Signature signature_;
  std::shared_ptr<const ml::OnnxModel> kept_;
  std::mutex mutex_;
  std::weak_ptr<const ml::OnnxModel> model_;
};

RowCollections Expand(Pipeline& pipeline, const Row& config, const RowCollections& inputs) {
  auto settings = FromRow<InferenceSettings>(config);
  CheckSettings(settings);
  LoadLabels(pipeline, settings.outputs);
  // The process that launches the job keeps its session, in case it runs the step too.
  std::shared_ptr<const ml::OnnxModel> loaded;
  const ml::Signature signature = pipeline.Once("signature", [&] {
    loaded = std::make_shared<const ml::OnnxModel>(settings.model_uri);
    return loaded->signature();
  });

  const PCollection<Row>& rows = inputs.at("input");
  const auto predictor = std::make_shared<const ml::Predictor>(settings, signature, rows.schema());
  const auto shared = std::make_shared<SharedModel>(settings.model_uri, signature, loaded);
  const auto start = [shared, predictor] -> BatchWork {
    return [model = shared->Get(), predictor](std::span<PooledRow> batch) {
      predictor->Predict(*model, batch);
    };
  };
  const PooledStep pooled{.start = start,
                          .output = predictor->output_schema(),
                          .keep_errors = FromRow<ErrorSettings>(config).keep_errors,
                          .min_batch = predictor->fixed_batch().value_or(settings.min_batch_size),
                          .max_batch = predictor->fixed_batch().value_or(settings.max_batch_size)};
  if (!predictor->takes_columns() || pooled.min_batch > 1) return ApplyPooled(rows, pooled);

  const auto [done, left] =
      ml::PredictInPlace(rows, {[shared] { return shared->Get(); }, predictor, pooled.max_batch});
  RowCollections outputs = ApplyPooled(left, pooled);
  outputs.at("output") =
      (std::vector{done, outputs.at("output")} | Flatten()).WithSchema(pooled.output);
  return outputs;
}

}  // namespace

RowsToRowsAndErrors RunInference(const InferenceSettings& settings, ErrorSettings errors) {
  return UseBuiltInWithErrors(RegisterRunInference, "RunInference", ConfigFrom(settings, errors));
}

void RegisterRunInference(Registry& registry) {
  std::vector<ConfigField> config = DeclareConfig<InferenceSettings, ErrorSettings>();
  config.front().fallback = Value();  // Makes model_uri required.
  registry.Add({.name = "RunInference",
                .description = "Adds the outputs of an ONNX model to each row.",
                .config = std::move(config),
                .inputs = {"input"},
                .outputs = {"output", "errors"},
                .expand = Expand});
}

}  // namespace joist
