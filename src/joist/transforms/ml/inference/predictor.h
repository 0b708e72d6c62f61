#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "joist/model/column_batch.h"
#include "joist/transforms/ml/inference/feed.h"
#include "joist/transforms/ml/inference/onnx_model.h"
#include "joist/transforms/ml/inference/readout.h"

namespace joist::ml {

// Binds rows of one schema to the inputs and outputs of a model. Thread-safe.
class Predictor {
 public:
  // Throws UsageError when the settings, the model and the rows do not suit each other.
  Predictor(const InferenceSettings& settings, const Signature& signature, Schema input);

  Schema output_schema() const { return output_; }
  // The rows that every call takes, if the model does not leave that open.
  std::optional<std::size_t> fixed_batch() const { return fixed_batch_; }

  // As BatchWork. Rows whose tensors have the same shapes share a call.
  void Predict(const OnnxModel& model, std::span<PooledRow> rows) const;

  // Whether the model has one input, which is a field's vector of floats as it is.
  bool takes_columns() const { return vector_.has_value(); }
  // For such a model. Sets a value for each new field at each row's position. False if any row
  // needs the other Predict, as a bad one does.
  bool Predict(const OnnxModel& model, const ColumnBatch& batch,
               std::vector<std::vector<Value>>& results) const;

 private:
  struct Vector {
    std::size_t field;
    std::int64_t length;
  };
  struct Input {
    Feed feed;     // Null for a constant.
    Tensor start;  // The constant, or an empty tensor.
  };
  struct Output {
    Readout readout;
    std::size_t result;  // Which of `wanted_`.
    std::size_t rank;    // Of the tensor.
  };
  struct Call {
    std::vector<PooledRow*> rows;
    std::vector<Tensor> inputs;
  };

  void BindInput(const ModelInput& input, Port port);
  void BindOutput(const ModelOutput& output, Port port);
  std::vector<Tensor> EmptyInputs() const;
  void Run(const OnnxModel& model, Call& call) const;
  void CheckResult(const Output& output, const Tensor& result, std::size_t rows) const;

  bool batched_;
  std::optional<std::size_t> fixed_batch_;
  std::optional<Vector> vector_;
  Schema input_;
  Schema output_;
  std::vector<Input> inputs_;  // In the model's order.
  std::vector<Output> outputs_;
  std::vector<std::string> wanted_;  // The names of the model's outputs, each once.
};

}  // namespace joist::ml
