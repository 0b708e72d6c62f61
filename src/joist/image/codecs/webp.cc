#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include <algorithm>
#include <memory>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

void Check(VP8StatusCode status) {
  if (status == VP8_STATUS_OK) return;
  RefuseBroken("WebP", status == VP8_STATUS_NOT_ENOUGH_DATA,
               Formatted("libwebp gives status {}", static_cast<int>(status)));
}

struct Container {
  std::string_view frame;
  int left = 0;
  int top = 0;
  std::string_view exif;
  std::string_view profile;
};

std::string_view FindChunk(const WebPDemuxer* demuxer, const char* type) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(demuxer, type, 1, &found) == 0) return {};
  return Chars(found.chunk.bytes, found.chunk.size);
}

// A file may be cut short after its first frame. If its chunks make no sense, the decoder is given
// all of it, to find a picture or name the fault.
Container OpenContainer(std::string_view bytes) {
  const WebPData data{Unsigned(bytes), bytes.size()};
  WebPDemuxState state;
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(
      WebPDemuxPartial(&data, &state), WebPDemuxDelete);
  WebPIterator first;
  const bool found = demuxer && WebPDemuxGetFrame(demuxer.get(), 1, &first) != 0;
  if (!found || first.complete == 0) {
    const std::size_t promised = *ReadInteger<std::uint32_t>(bytes, 4, std::endian::little);
    if (promised + 8 > bytes.size()) Check(VP8_STATUS_NOT_ENOUGH_DATA);
    return {.frame = bytes};
  }
  return {Chars(first.fragment.bytes, first.fragment.size), first.x_offset, first.y_offset,
          FindChunk(demuxer.get(), "EXIF"), FindChunk(demuxer.get(), "ICCP")};
}

WebPBitstreamFeatures FeaturesOf(std::string_view bytes) {
  WebPBitstreamFeatures features;
  Check(WebPGetFeatures(Unsigned(bytes), bytes.size(), &features));
  return features;
}

}  // namespace

bool IsWebp(std::string_view bytes) {
  return bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP";
}

void DecodeWebp(std::string_view bytes, Canvas& canvas) {
  const Container container = OpenContainer(bytes);
  const WebPBitstreamFeatures whole = FeaturesOf(bytes);
  const WebPBitstreamFeatures frame = FeaturesOf(container.frame);
  const Size size{whole.width, whole.height};
  const Size frame_size{frame.width, frame.height};
  if (container.left + frame.width > size.width || container.top + frame.height > size.height) {
    RefuseBroken("WebP", false, "the first frame lies outside the picture");
  }
  const bool alpha = whole.has_alpha != 0 || frame.has_alpha != 0 || frame_size != size;
  const Layout layout = alpha ? Layout::kRgba : Layout::kRgb;
  canvas.Open({size, layout, Orientation::FromExif(container.exif), container.profile});

  const int stride = frame.width * ChannelCount(layout);
  const std::size_t total = frame_size.area() * ChannelCount(layout);
  // Lossless decoding holds a second copy, of four bytes a pixel.
  const ByteLease lease = LeaseWholePicture(total + (frame.format == 2 ? size.area() * 4 : 0));
  const auto pixels = std::make_unique_for_overwrite<std::uint8_t[]>(total);
  WebPDecoderConfig config;
  if (WebPInitDecoderConfig(&config) == 0) throw Error("libwebp is of the wrong version");
  config.output.colorspace = alpha ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {pixels.get(), stride, total};
  Check(WebPDecode(Unsigned(container.frame), container.frame.size(), &config));

  const auto row = [&](std::size_t y) { return &pixels[y * stride]; };
  if (frame_size == size) {
    for (int y = 0; y < size.height; ++y) canvas.PutRow(row(y));
  } else {
    canvas.PutFrame(container.left, container.top, frame_size,
                    [&](int y, std::uint8_t* out) { std::copy_n(row(y), stride, out); });
  }
}

std::string EncodeWebp(const Pixels& pixels, int quality) {
  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigInit(&config) == 0 || WebPPictureInit(&picture) == 0) {
    throw Error("libwebp is of the wrong version");
  }
  const std::unique_ptr<WebPPicture, decltype(&WebPPictureFree)> owner(&picture, WebPPictureFree);
  std::string bytes;
  config.quality = static_cast<float>(quality);
  config.method = 2;  // Twice as fast as the default, 4, for slightly larger files.
  picture.width = pixels.size.width;
  picture.height = pixels.size.height;
  picture.custom_ptr = &bytes;
  picture.writer = [](const std::uint8_t* data, std::size_t size, const WebPPicture* target) {
    *static_cast<std::string*>(target->custom_ptr) += Chars(data, size);
    return 1;
  };
  if (WebPPictureImportRGB(&picture, pixels.rgb.data(), picture.width * 3) == 0 ||
      WebPEncode(&config, &picture) == 0) {
    throw Error("cannot encode a WebP image",
                {.cause = Formatted("libwebp gives error {}", int{picture.error_code})});
  }
  return bytes;
}

}  // namespace joist::image
