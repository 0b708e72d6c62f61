#include "joist/image/color/error_probe.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "joist/image/plane.h"

namespace joist::image {
namespace {

// Multiples of an irrational number spread evenly, and line up with no pattern in the picture.
double Scatter(int index, double irrational) {
  const double value = index * irrational;
  return value - static_cast<int>(value);
}

std::vector<std::uint8_t> ToSrgb(const std::array<std::vector<std::uint8_t>, 3>& planes,
                                 const ColorTransform* transform) {
  const std::size_t count = planes[0].size();
  std::vector<std::uint8_t> rgb(count * 3);
  YccToRgb(planes[0].data(), planes[1].data(), planes[2].data(), count, rgb.data());
  if (transform != nullptr) transform->Apply(rgb.data(), rgb.data(), count);
  return rgb;
}

}  // namespace

ErrorProbe::ErrorProbe(Size picture, const std::array<PlaneFormat, 3>& formats, double scale)
    : picture_(picture), formats_(formats), spacing_(std::max(1.0, 2 * scale / kSide)) {
  static_assert(kPatches % kBlock == 0);
  for (auto& values : values_) values.resize(kPatches * kPatchPixels);
  for (auto& means : means_) means.resize(kPatches);
}

void ErrorProbe::Sample(const std::array<Rows, 3>& planes) {
  const double rows =
      std::min(formats_[0].batch * formats_[0].vertical.step, picture_.height - top_);
  top_ += rows;
  const double extent = (kSide - 1) * spacing_ + 1;
  while (patches_ < kPatches * (top_ / picture_.height)) {
    AddPatch(planes, Scatter(patches_, std::numbers::phi) * std::max(0.0, picture_.width - extent),
             Scatter(patches_, std::numbers::sqrt2) * std::max(0.0, rows - extent), rows);
    ++patches_;
  }
}

void ErrorProbe::AddPatch(const std::array<Rows, 3>& planes, double left, double top, double rows) {
  for (int plane = 0; plane < 3; ++plane) {
    std::array<int, kSide> columns;
    std::array<const std::uint8_t*, kSide> starts;
    const double per_column = 1 / formats_[plane].horizontal.step;
    const double per_row = 1 / formats_[plane].vertical.step;
    for (int i = 0; i < kSide; ++i) {
      const double x = std::min(left + i * spacing_, picture_.width - 1.0);
      const double y = std::min(top + i * spacing_, rows - 1);
      columns[i] = static_cast<int>(x * per_column);
      starts[i] = planes[plane].data + static_cast<int>(y * per_row) * planes[plane].stride;
    }
    std::uint8_t* out = &values_[plane][patches_ * kPatchPixels];
    int sum = kPatchPixels / 2;
    for (const std::uint8_t* row : starts) {
      for (const int column : columns) sum += * out++ = row[column];
    }
    means_[plane][patches_] = sum / kPatchPixels;
  }
}

double ErrorProbe::MeanSquaredError(const ColorTransform* transform) const {
  const auto converted_first = ToSrgb(values_, transform);
  const auto averaged_first = ToSrgb(means_, transform);
  double total = 0;
  for (int patch = 0; patch < kPatches; ++patch) {
    for (int channel = 0; channel < 3; ++channel) {
      int sum = 0;
      for (int i = 0; i < kPatchPixels; ++i) {
        sum += converted_first[(patch * kPatchPixels + i) * 3 + channel];
      }
      const double error = 1.0 * sum / kPatchPixels - averaged_first[patch * 3 + channel];
      total += error * error;
    }
  }
  return total / (3 * kPatches);
}

}  // namespace joist::image
