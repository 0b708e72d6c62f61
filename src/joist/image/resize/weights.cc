#include "joist/image/resize/weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "joist/image/plane.h"

namespace joist::image {
namespace {

double Support(Filter filter) {
  if (filter == Filter::kArea) return 0.5;
  if (filter == Filter::kBilinear) return 1;
  return filter == Filter::kBicubic ? 2 : 3;
}

int Nearest(double position) { return static_cast<int>(std::floor(position + 0.5)); }

double Sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double Evaluate(Filter filter, double offset) {
  const double x = std::abs(offset);
  switch (filter) {
    case Filter::kArea:
      return offset > -0.5 && offset <= 0.5 ? 1 : 0;
    case Filter::kBilinear:
      return std::max(0.0, 1 - x);
    case Filter::kBicubic:  // Catmull-Rom.
      if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
      return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
    case Filter::kLanczos:
      return x < 3 ? Sinc(x) * Sinc(x / 3) : 0;
  }
  std::unreachable();
}

// Adds up what each input sample gives to one output sample.
class Accumulator {
 public:
  explicit Accumulator(const Axis& axis) : axis_(axis), shares_(axis.samples()) {}

  // Adds the upright output pixel `index`.
  void AddOutputPixel(int index) {
    // Pillow's bounds have single precision, which decides ties at the edge of a box filter.
    const double margin = (axis_.pixels - axis_.kept) / 2;
    const auto start = static_cast<float>(margin);
    const double scale =
        static_cast<double>(static_cast<float>(margin + axis_.kept) - start) / axis_.output;
    const double stretch = std::max(scale, 1.0);
    const double centre = start + (index + 0.5) * scale;
    const double reach = Support(axis_.filter) * stretch;
    const int begin = std::clamp(Nearest(centre - reach), 0, axis_.pixels - 1);
    const int end = std::clamp(Nearest(centre + reach), begin + 1, axis_.pixels);
    taps_.clear();
    for (int x = begin; x < end; ++x) {
      taps_.push_back(Evaluate(axis_.filter, (x - centre + 0.5) * (1 / stretch)));
    }
    // Rounding can put a box filter's only pixel just outside it.
    if (taps_.size() == 1) taps_[0] = 1;
    const double unit = 1 / std::reduce(taps_.begin(), taps_.end());
    for (int x = begin; x < end; ++x) {
      AddPixel(axis_.mirrored ? axis_.pixels - 1 - x : x, taps_[x - begin] * unit);
    }
  }

  // Appends the mean of what was added, in fixed point, and starts afresh. Rounding the running
  // total makes the weights add up to exactly one, however many there are.
  Window Flush(std::vector<std::int16_t>& weights) {
    const Window window{.first = first_, .count = last_ - first_ + 1};
    const auto shares = std::span(shares_).subspan(window.first, window.count);
    const double unit = (1 << kWeightBits) / std::reduce(shares.begin(), shares.end());
    double total = 0;
    long given = 0;
    for (double& share : shares) {
      total += std::exchange(share, 0) * unit;
      const long due = std::lrint(total);
      weights.push_back(static_cast<std::int16_t>(due - std::exchange(given, due)));
    }
    if (window.count % 2 != 0) weights.push_back(0);
    first_ = axis_.pixels;
    last_ = 0;
    return window;
  }

 private:
  void AddPixel(int x, double weight) {
    if (axis_.sampling.step == 1) return AddSample(x, weight);
    const double position = (x + 0.5) / axis_.sampling.step;
    const int sample = static_cast<int>(position);
    const double offset = position - sample - 0.5;
    if (axis_.sampling.averaged) {
      // Reads the pixel off the parabola that has the means of three neighbouring samples. That
      // undoes most of the blur of averaging.
      const double bend = (offset * offset - 1.0 / 12) / 2;
      AddSample(sample - 1, weight * (bend - offset / 2));
      AddSample(sample, weight * (1 - 2 * bend));
      AddSample(sample + 1, weight * (bend + offset / 2));
    } else {
      AddSample(sample, weight * (1 - std::abs(offset)));
      AddSample(offset < 0 ? sample - 1 : sample + 1, weight * std::abs(offset));
    }
  }

  void AddSample(int index, double weight) {
    index = std::clamp(index, 0, static_cast<int>(shares_.size()) - 1);
    shares_[index] += weight;
    first_ = std::min(first_, index);
    last_ = std::max(last_, index);
  }

  const Axis axis_;
  std::vector<double> shares_;
  std::vector<double> taps_;
  int first_ = axis_.pixels;
  int last_ = 0;
};

}  // namespace

int Axis::samples() const { return static_cast<int>(std::ceil(pixels / sampling.step)); }

Weights::Weights(const Axis& axis) {
  const int group = axis.halved ? 2 : 1;
  const int count = DivideUp(axis.output, group);
  Accumulator accumulator(axis);
  for (int i = 0; i < count; ++i) {
    const int begin = (axis.mirrored ? count - 1 - i : i) * group;
    const int end = std::min(begin + group, axis.output);
    for (int pixel = begin; pixel < end; ++pixel) accumulator.AddOutputPixel(pixel);
    windows_.push_back(accumulator.Flush(weights_));
  }
  const std::int16_t* next = weights_.data();
  for (Window& window : windows_) {
    window.weights = std::exchange(next, next + RoundUp(window.count, 2));
    longest_ = std::max(longest_, window.count);
  }
}

std::shared_ptr<const Weights> Weights::For(const Axis& axis) {
  constexpr std::size_t kKeptTables = 32;
  constexpr int kLongestKeptAxis = 8192;
  if (std::max(axis.pixels, axis.output) > kLongestKeptAxis) return std::make_shared<Weights>(axis);

  using Entry = std::pair<Axis, std::shared_ptr<const Weights>>;
  thread_local std::vector<Entry> recent;  // The latest comes last.
  if (const auto found = std::ranges::find(recent, axis, &Entry::first); found != recent.end()) {
    std::rotate(found, found + 1, recent.end());
  } else {
    if (recent.size() == kKeptTables) recent.erase(recent.begin());
    recent.emplace_back(axis, std::make_shared<Weights>(axis));
  }
  return recent.back().second;
}

}  // namespace joist::image
