#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "joist/image/color/profile.h"

namespace joist::image {

// The channels of a decoded row, one byte each. Alpha is not premultiplied; 0 is no ink.
enum class Layout { kGray, kGrayAlpha, kRgb, kRgba, kCmyk };

int ChannelCount(Layout layout);

// Brings decoded rows to opaque sRGB.
class RowConverter {
 public:
  RowConverter(Layout layout, std::string_view profile);

  // Writes gray or RGB: see channels().
  void Convert(const std::uint8_t* in, int width, std::uint8_t* out) const;

  int channels() const { return space_ == ColorSpace::kGray ? 1 : 3; }
  // Null if the pixels are sRGB as they are.
  const ColorTransform* transform() const { return transform_.get(); }
  // Whether Convert only copies.
  bool is_identity() const { return !transform_ && ChannelCount(layout_) == channels(); }

 private:
  void ConvertWithAlpha(const std::uint8_t* in, int width, std::uint8_t* out) const;

  Layout layout_;
  ColorSpace space_;
  std::shared_ptr<const ColorTransform> transform_;
};

}  // namespace joist::image
