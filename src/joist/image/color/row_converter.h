#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "joist/image/color/profile.h"

namespace joist::image {

// The channels of a decoded row, one byte each. Alpha is not premultiplied; 0 is no ink.
enum class Layout { kGray, kGrayAlpha, kRgb, kRgba, kCmyk };

int ChannelCount(Layout layout);

// Brings decoded pixels to opaque sRGB, as far as possible after resizing, when they are fewer.
class RowConverter {
 public:
  RowConverter(Layout layout, std::string_view profile);

  // The part that must come before resizing. Writes gray or RGB: see channels().
  void Convert(const std::uint8_t* in, int width, std::uint8_t* out) const;
  // The rest, in place on RGB pixels.
  void Finish(std::vector<std::uint8_t>& rgb) const;

  int channels() const { return space_ == ColorSpace::kGray ? 1 : 3; }
  bool works_before_resizing() const { return before_ || ChannelCount(layout_) != channels(); }
  bool works_after_resizing() const { return after_ != nullptr; }

 private:
  void ConvertWithAlpha(const std::uint8_t* in, int width, std::uint8_t* out) const;

  Layout layout_;
  ColorSpace space_;
  std::shared_ptr<const ColorTransform> before_;
  std::shared_ptr<const ColorTransform> after_;
};

}  // namespace joist::image
