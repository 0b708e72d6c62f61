#include "joist/image/color/row_converter.h"

#include <algorithm>

#include "joist/image/kernels.h"

namespace joist::image {
namespace {

bool HasAlpha(Layout layout) { return layout == Layout::kGrayAlpha || layout == Layout::kRgba; }

ColorSpace SpaceOf(Layout layout) {
  if (layout == Layout::kCmyk) return ColorSpace::kCmyk;
  return ChannelCount(layout) <= 2 ? ColorSpace::kGray : ColorSpace::kRgb;
}

void PlainCmykToRgb(const std::uint8_t* in, int width, std::uint8_t* out) {
  for (int x = 0; x < width; ++x, in += 4) {
    for (int c = 0; c < 3; ++c) *out++ = MultiplyBytes(255 - in[c], 255 - in[3]);
  }
}

}  // namespace

int ChannelCount(Layout layout) {
  if (layout == Layout::kGray) return 1;
  if (layout == Layout::kGrayAlpha) return 2;
  return layout == Layout::kRgb ? 3 : 4;
}

RowConverter::RowConverter(Layout layout, std::string_view profile)
    : layout_(layout), space_(SpaceOf(layout)), transform_(ColorTransform::For(profile, space_)) {}

void RowConverter::Convert(const std::uint8_t* in, int width, std::uint8_t* out) const {
  if (layout_ == Layout::kRgba && !transform_) {
    FlattenOnWhite(in, width, out);
  } else if (HasAlpha(layout_)) {
    ConvertWithAlpha(in, width, out);
  } else if (transform_) {
    transform_->Apply(in, out, width);
  } else if (layout_ == Layout::kCmyk) {
    PlainCmykToRgb(in, width, out);
  } else {
    std::copy_n(in, width * channels(), out);
  }
}

// The white is sRGB's, so the profile comes first.
void RowConverter::ConvertWithAlpha(const std::uint8_t* in, int width, std::uint8_t* out) const {
  const int colors = channels();
  for (int x = 0; x < width; ++x) {
    for (int c = 0; c < colors; ++c) out[x * colors + c] = in[x * (colors + 1) + c];
  }
  if (transform_) transform_->Apply(out, out, width);
  for (int x = 0; x < width; ++x, in += colors + 1) {
    for (int c = 0; c < colors; ++c, ++out) *out = OnWhite(*out, in[colors]);
  }
}

}  // namespace joist::image
