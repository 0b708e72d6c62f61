#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "joist/base/rejection.h"
#include "joist/transforms/ml/inference/tensor.h"

namespace joist::ml {

// A session of ONNX Runtime. Thread-safe. Each call runs on its caller's thread alone: for
// throughput, a call on each core beats one call spread over all.
class OnnxModel {
 public:
  // Also reads the files of weights that the model names. Throws Error.
  explicit OnnxModel(const std::string& path);
  ~OnnxModel();

  const Signature& signature() const { return signature_; }

  // Takes a tensor for each input of the signature, and gives the outputs named.
  OrRejection<std::vector<Tensor>> Run(std::span<const Tensor> inputs,
                                       std::span<const std::string> outputs) const;

 private:
  struct Session;
  std::unique_ptr<Session> session_;
  Signature signature_;
};

}  // namespace joist::ml
