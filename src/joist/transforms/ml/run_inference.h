#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "joist/transforms/image/built_in.h"
#include "joist/transforms/image/pooled_rows.h"

namespace joist {

// How one input of a model is made from a row. docs/ml.md has the rules.
struct ModelInput {
  std::optional<std::string> name;   // Needless if the model has one input.
  std::optional<std::string> field;  // Numbers, text, lists of them, or an image as bytes.
  std::vector<std::string> fields;   // Or several fields, joined into one vector.
  std::vector<double> value;         // Or a constant, which is not batched.
  // Each number becomes (x * scale - mean) / std.
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> std;
  // For an image.
  std::optional<std::string> size;
  std::optional<std::string> resize;
  std::optional<std::string> filter;
  std::optional<double> crop_fraction;
};
JOIST_SCHEMA(ModelInput, name, field, fields, value, scale, mean, std, size, resize, filter,
             crop_fraction);

// A field to add, from one output of a model.
struct ModelOutput {
  std::optional<std::string> name;         // Needless if the model has one output.
  std::optional<std::string> field;        // Else the output's name.
  std::optional<std::string> postprocess;  // softmax, sigmoid or argmax, over the last axis.
  // For argmax.
  std::optional<std::int64_t> top_k;  // Gives a list of this many, the best first.
  std::vector<std::string> labels;    // Gives these in place of indexes.
  std::optional<std::string> labels_path;
};
JOIST_SCHEMA(ModelOutput, name, field, postprocess, top_k, labels, labels_path);

struct InferenceSettings {
  std::string model_uri;
  std::vector<ModelInput> inputs;
  std::vector<ModelOutput> outputs;
  bool batched = true;
  std::int64_t min_batch_size = 1;
  std::int64_t max_batch_size = 1024;

  static constexpr std::array kHelp = {
      "The path of an ONNX file",
      "How the model's inputs are made; one that is not listed takes the field of its own name",
      "The fields to add; if none is listed, each output of the model under its own name",
      "Whether the first axis of every input and output counts rows. If not, each row is one call",
      "The first batch's size. Batches then double for as long as they stay quick",
      "The most rows in one call of the model"};
};
JOIST_SCHEMA(InferenceSettings, model_uri, inputs, outputs, batched, min_batch_size,
             max_batch_size);

// Adds a model's outputs to each row, with ONNX Runtime.
RowsToRowsAndErrors RunInference(const InferenceSettings& settings, ErrorSettings errors = {});

void RegisterRunInference(Registry& registry);

}  // namespace joist
