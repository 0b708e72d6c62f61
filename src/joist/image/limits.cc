#include "joist/image/limits.h"

#include <algorithm>
#include <thread>

#include "joist/base/format.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

constexpr int kMaxJpegSide = 65'500;
constexpr int kMaxWebpSide = 16'383;
// At 12 bytes a pixel, the most that a zip file without 64-bit extensions holds.
constexpr std::int64_t kMaxTorchPixels = 350'000'000;
// Room for the coefficients of a progressive 4:2:0 JPEG of 16 megapixels.
constexpr std::size_t kWholePictureBytesPerCore = 48 * kMiB;

std::optional<std::string> Excess(Size size, int max_side, std::int64_t max_pixels) {
  if (size.area() > max_pixels) {
    return Formatted("{} is over the limit of {} pixels", ToString(size), FormatCount(max_pixels));
  }
  if (std::max(size.width, size.height) > max_side) {
    return Formatted("{} has a side over the limit of {}", ToString(size), FormatCount(max_side));
  }
  return std::nullopt;
}

}  // namespace

std::string ToString(Size size) { return Formatted("{}x{}", size.width, size.height); }

std::optional<std::string> OutputExcess(Size size, Encoding encoding, std::int64_t max_pixels) {
  int max_side = kMaxSide;
  if (encoding == Encoding::kJpeg) max_side = kMaxJpegSide;
  if (encoding == Encoding::kWebp) max_side = kMaxWebpSide;
  if (encoding == Encoding::kTorch) max_pixels = std::min(max_pixels, kMaxTorchPixels);
  return Excess(size, max_side, max_pixels).transform([&](const std::string& excess) {
    return Formatted("{} output of {}", Name(encoding), excess);
  });
}

void JudgeInput(Size upright, const PrepareOptions& options) {
  const auto [shorter, longer] = std::minmax(upright.width, upright.height);
  if (shorter <= 0) Refuse(kCorruptImage, "the header gives a size of " + ToString(upright));
  if (auto excess = Excess(upright, kMaxSide, options.max_pixels)) {
    Refuse(kTooManyPixels, std::move(*excess));
  }
  if (shorter < options.min_size) {
    Refuse(kTooSmall, Formatted("{} has a side under {}", ToString(upright), options.min_size));
  }
  const double ratio = options.max_aspect_ratio;
  if (ratio > 0 && static_cast<double>(longer) / shorter > ratio) {
    Refuse(kBadAspectRatio, Formatted("{} has an aspect ratio over {}", ToString(upright), ratio));
  }
}

ByteLease LeaseWholePicture(std::size_t bytes) {
  static ByteBudget budget(kWholePictureBytesPerCore *
                           std::max(1U, std::thread::hardware_concurrency()));
  return budget.Lease(bytes);
}

}  // namespace joist::image
