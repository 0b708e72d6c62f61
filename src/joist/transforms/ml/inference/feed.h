#pragma once

// From the fields of a row to one input of a model.

#include <functional>
#include <vector>

#include "joist/base/rejection.h"
#include "joist/transforms/ml/inference/tensor.h"
#include "joist/transforms/ml/run_inference.h"

namespace joist::ml {

// Appends a row's elements to an empty tensor and sets its shape. Thread-safe.
using Feed = std::function<OrRejection<void>(const Row&, Tensor&)>;

// `port` is what one row gives: the model's input without any batch axis.
// These throw UsageError when the fields or the settings do not suit it.
Feed MakeFeed(const ModelInput& input, const Port& port, Schema schema);
Feed MakeImageFeed(const ModelInput& input, const Port& port, std::size_t field);
Tensor MakeConstant(const ModelInput& input, const Port& port);

// (x * scale - mean) / std, with one mean and std for all, or one for each channel.
class Normalizer {
 public:
  // `channels` may be kAnyLength. `usual_scale` counts unless the port takes integers.
  Normalizer(const ModelInput& input, const Port& port, std::int64_t channels, double usual_scale);

  // How many channels the settings tell apart.
  std::size_t channels() const { return mean_.size(); }
  double operator()(double x, std::size_t channel) const {
    return (x * scale_ - mean_[channel]) / std_[channel];
  }

 private:
  double scale_;
  std::vector<double> mean_;
  std::vector<double> std_;
};

}  // namespace joist::ml
