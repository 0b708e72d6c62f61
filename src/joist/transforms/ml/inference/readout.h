#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "joist/transforms/ml/inference/tensor.h"
#include "joist/transforms/ml/run_inference.h"

namespace joist::ml {

// From one output of a model to a field of a row. Thread-safe.
class Readout {
 public:
  // `port` is what one row gets: the model's output without any batch axis. Throws UsageError.
  Readout(const ModelOutput& output, const Port& port);

  const Field& field() const { return field_; }
  // Reads the part of `tensor` that has this shape and comes after `index` others like it.
  void Read(const Tensor& tensor, std::span<const std::int64_t> shape, std::size_t index,
            Value& value) const;

 private:
  enum class Postprocess { kNone, kSoftmax, kSigmoid, kArgmax };

  FieldType TypeOf(const Port& port) const;
  void ReadVector(const Tensor& tensor, std::size_t first, std::size_t count, Value& value) const;
  void ReadBest(std::span<const double> scores, Value& value) const;

  Postprocess postprocess_ = Postprocess::kNone;
  std::optional<std::int64_t> top_k_;
  std::vector<std::string> labels_;
  Field field_;
};

// The lines of a text file. Throws Error.
std::vector<std::string> ReadLabels(const std::string& path);

}  // namespace joist::ml
