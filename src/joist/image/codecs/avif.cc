#include <avif/avif.h>
#include <avif/avif_cxx.h>

#include <algorithm>
#include <memory>
#include <new>

#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

// Whether a top-level box runs past the end of the file, or the coded pixels never start.
bool IsCutShort(std::string_view bytes) {
  bool has_pixels = false;
  while (!bytes.empty()) {
    if (bytes.size() < 8) return true;
    std::uint64_t size = *ReadInteger<std::uint32_t>(bytes, 0, std::endian::big);
    if (size == 1) size = ReadInteger<std::uint64_t>(bytes, 8, std::endian::big).value_or(-1);
    if (size < 8) return false;
    if (size > bytes.size()) return true;
    has_pixels |= bytes.substr(4, 4) == "mdat";
    bytes.remove_prefix(size);
  }
  return !has_pixels;
}

// The picture is turned anticlockwise by quarters, then mirrored.
Orientation OrientationOf(const avifImage& image) {
  constexpr auto kTagOfQuarters = std::to_array<unsigned>({1, 8, 3, 6});
  const int quarters = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
  Orientation orientation = Orientation::FromTag(kTagOfQuarters[quarters]);
  if ((image.transformFlags & AVIF_TRANSFORM_IMIR) != 0) {
    const bool left_and_right = image.imir.axis == 1;
    (left_and_right != orientation.transpose ? orientation.mirror_x : orientation.mirror_y) ^= true;
  }
  return orientation;
}

avifCropRect CropOf(const avifImage& image) {
  avifCropRect crop;
  avifDiagnostics ignored;
  const bool cropped = (image.transformFlags & AVIF_TRANSFORM_CLAP) != 0 &&
                       avifCropRectFromCleanApertureBox(&crop, &image.clap, image.width,
                                                        image.height, &ignored) != AVIF_FALSE;
  return cropped ? crop : avifCropRect{0, 0, image.width, image.height};
}

std::pair<Layout, avifRGBFormat> LayoutOf(const avifDecoder& decoder) {
  const bool gray = decoder.image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
  if (decoder.alphaPresent != AVIF_FALSE) {
    if (gray) return {Layout::kGrayAlpha, AVIF_RGB_FORMAT_GRAYA};
    return {Layout::kRgba, AVIF_RGB_FORMAT_RGBA};
  }
  if (gray) return {Layout::kGray, AVIF_RGB_FORMAT_GRAY};
  return {Layout::kRgb, AVIF_RGB_FORMAT_RGB};
}

}  // namespace

bool IsAvif(std::string_view bytes) {
  if (bytes.size() < 12 || bytes.substr(4, 4) != "ftyp") return false;
  const std::string_view brands =
      bytes.substr(0, *ReadInteger<std::uint32_t>(bytes, 0, std::endian::big));
  return brands.contains("avif") || brands.contains("avis");
}

void DecodeAvif(std::string_view bytes, Canvas& canvas) {
  ByteLease lease;
  const avif::DecoderPtr decoder(avifDecoderCreate());
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](avifResult result) {
    if (result == AVIF_RESULT_OK) return;
    const std::string_view detail = decoder->diag.error;
    if (detail.contains("too large")) Refuse(kTooManyPixels, std::string(detail));
    RefuseBroken("AVIF", IsCutShort(bytes), detail.empty() ? avifResultToString(result) : detail);
  };
  decoder->strictFlags = AVIF_STRICT_DISABLED;
  decoder->ignoreExif = decoder->ignoreXMP = AVIF_TRUE;
  decoder->imageDimensionLimit = kMaxSide;
  // This also bounds a coded frame that is larger than the container says.
  decoder->imageSizeLimit = std::min<std::int64_t>(decoder->imageSizeLimit, canvas.max_pixels());
  check(avifDecoderSetIOMemory(decoder.get(), Unsigned(bytes), bytes.size()));
  check(avifDecoderParse(decoder.get()));

  const avifImage& image = *decoder->image;
  const Size coded{static_cast<int>(image.width), static_cast<int>(image.height)};
  const avifCropRect crop = CropOf(image);
  const auto [layout, format] = LayoutOf(*decoder);
  canvas.Open({{static_cast<int>(crop.width), static_cast<int>(crop.height)},
               layout,
               OrientationOf(image),
               Chars(image.icc.data, image.icc.size)});

  const std::size_t channels = ChannelCount(layout);
  lease = LeaseWholePicture(2 * coded.area() * channels);  // Once as YUV and once as RGB.
  check(avifDecoderNextImage(decoder.get()));
  avifRGBImage rgb;
  avifRGBImageSetDefaults(&rgb, decoder->image);
  if (crop.x + crop.width > rgb.width || crop.y + crop.height > rgb.height) {
    RefuseBroken("AVIF", false, "the coded frame is smaller than the header says");
  }
  rgb.depth = 8;
  rgb.format = format;
  rgb.rowBytes = rgb.width * channels;
  const std::size_t stride = rgb.rowBytes;
  const auto pixels = std::make_unique_for_overwrite<std::uint8_t[]>(stride * rgb.height);
  rgb.pixels = pixels.get();
  check(avifImageYUVToRGB(decoder->image, &rgb));
  for (std::size_t y = crop.y; y < crop.y + crop.height; ++y) {
    canvas.PutRow(&pixels[y * stride + crop.x * channels]);
  }
}

}  // namespace joist::image
