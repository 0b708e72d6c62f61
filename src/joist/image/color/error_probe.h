#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "joist/image/color/profile.h"
#include "joist/image/resize/weights.h"

namespace joist::image {

// One of a JPEG's Y, Cb and Cr planes.
struct PlaneFormat {
  Sampling horizontal;
  Sampling vertical;
  int batch = 0;  // Rows that arrive at a time.
};

// Estimates what it costs one picture to be resized before its colours are converted.
//
// The order would not matter if conversion were linear. But it clips colours that sRGB lacks, and
// a profile bends tones, which shows where a picture is both sharp and saturated. The probe tries
// both orders on small patches from all over the picture.
class ErrorProbe {
 public:
  // `scale` is the number of pixels that become one.
  ErrorProbe(Size picture, const std::array<PlaneFormat, 3>& formats, double scale);

  // Takes patches from the next batch of rows.
  void Sample(const std::array<Rows, 3>& planes);

  // In squared 8-bit levels. `transform` may be null.
  double MeanSquaredError(const ColorTransform* transform) const;

 private:
  static constexpr int kSide = 4;
  static constexpr int kPatchPixels = kSide * kSide;
  static constexpr int kPatches = 256;

  void AddPatch(const std::array<Rows, 3>& planes, double left, double top, double rows);

  Size picture_;
  std::array<PlaneFormat, 3> formats_;
  double spacing_;  // Between the pixels of a patch.
  double top_ = 0;  // Of the next batch.
  int patches_ = 0;
  std::array<std::vector<std::uint8_t>, 3> values_;  // For each plane, patch after patch.
  std::array<std::vector<std::uint8_t>, 3> means_;
};

}  // namespace joist::image
