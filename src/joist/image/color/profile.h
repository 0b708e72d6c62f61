#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace joist::image {

enum class ColorSpace { kGray, kRgb, kCmyk };

// Converts 8-bit pixels from an ICC profile to sRGB. Thread-safe.
class ColorTransform {
 public:
  // Gives null for a profile that changes nothing, is broken, or is for another colour space.
  // Building a transform takes as long as decoding a photo, so recent ones are kept.
  static std::shared_ptr<const ColorTransform> For(std::string_view profile, ColorSpace space);

  virtual ~ColorTransform() = default;

  // Gray stays gray; RGB and CMYK become RGB. Except for CMYK, `in` and `out` may be the same.
  virtual void Apply(const std::uint8_t* in, std::uint8_t* out, std::size_t pixels) const = 0;

  // Whether tones are spaced as in sRGB, so that averaging before the transform keeps brightness.
  bool KeepsTones() const;
};

// Builds a transform afresh, or gives null as ColorTransform::For does.
std::unique_ptr<ColorTransform> BuildTransform(std::string_view profile, ColorSpace space);

}  // namespace joist::image
