#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "joist/image/kernels.h"
#include "joist/image/options.h"

namespace joist::image {

// How the samples that a decoder gives relate to the picture's pixels, along one axis.
struct Sampling {
  double step = 1;  // Pixels a sample.
  // Whether each sample is the mean of finer ones, as after a scaled decode. If not, a step
  // above 1 is subsampled chroma, which a full decode would interpolate linearly.
  bool averaged = false;

  bool operator==(const Sampling&) const = default;
};

// A resize along one axis of the stored picture.
struct Axis {
  int pixels = 0;
  double kept = 0;  // The extent of the centred part that is resized.
  int output = 0;
  Filter filter = Filter::kBilinear;
  bool mirrored = false;  // Whether the result will be reversed to stand upright.
  Sampling sampling;
  bool halved = false;  // Whether pairs of output pixels are averaged, as 4:2:0 chroma is.

  int samples() const;
  bool operator==(const Axis&) const = default;
};

// For each output sample, the input samples that make it.
//
// Three linear steps are folded into one table: restoring pixels from samples, Pillow's resize of
// those pixels, and halving. So the geometry is exact even where the last sample covers only part
// of a step, and no step but the last is ever carried out.
class Weights {
 public:
  // Pictures in a dataset share few sizes, so each thread keeps its latest tables.
  static std::shared_ptr<const Weights> For(const Axis& axis);

  explicit Weights(const Axis& axis);
  Weights(const Weights&) = delete;
  Weights& operator=(const Weights&) = delete;

  // In stored order. Neither end of a window lies before that of the one before.
  std::span<const Window> windows() const { return windows_; }
  int longest() const { return longest_; }

 private:
  std::vector<Window> windows_;
  std::vector<std::int16_t> weights_;
  int longest_ = 0;
};

}  // namespace joist::image
