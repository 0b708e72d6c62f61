#pragma once

#include <array>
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

  // Owns `handle`, a transform of Little CMS from `space` to RGB.
  ColorTransform(void* handle, ColorSpace space);

  // Gray stays gray; RGB and CMYK become RGB. Except for CMYK, `in` and `out` may be the same.
  void Apply(const std::uint8_t* in, std::uint8_t* out, std::size_t pixels) const;

  // Whether the transform is so nearly linear that it may follow resizing.
  bool commutes_with_resizing() const { return commutes_; }

 private:
  bool ChangesNothing() const;

  std::unique_ptr<void, void (*)(void*)> handle_;
  ColorSpace space_;
  std::array<std::uint8_t, 256> gray_{};
  bool commutes_ = false;
};

}  // namespace joist::image
