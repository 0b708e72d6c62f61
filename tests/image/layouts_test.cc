// Kinds of TIFF and AVIF that Pillow cannot write, written here with libtiff and libavif.

#include <avif/avif.h>
#include <avif/avif_cxx.h>
#include <gtest/gtest.h>
#include <tiffio.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "tests/image/pictures.h"

namespace joist::image {
namespace {

struct TiffLayout {
  bool tiled = false;
  bool separate = false;
  int bits = 8;
  int alpha = EXTRASAMPLE_UNSPECIFIED;  // If there is alpha, it is 60% throughout.
};

// Lays the picture out in tiles of 16 x 16 or strips of 16 rows.
class TiffWriter {
 public:
  TiffWriter(const Pixels& pixels, TiffLayout layout) : pixels_(pixels), layout_(layout) {}

  std::string Write() {
    const std::string path = testing::TempDir() + std::to_string(getpid()) + ".tiff";
    TIFF* tiff = TIFFOpen(path.c_str(), layout_.tiled ? "wb" : "wl8");
    SetFields(tiff);
    std::uint32_t index = 0;
    for (int plane = 0; plane < (layout_.separate ? samples_ : 1); ++plane) {
      for (int top = 0; top < pixels_.size.height; top += 16) {
        for (int left = 0; left < pixels_.size.width; left += piece_width_) {
          std::string piece = Piece(left, top, plane);
          const auto write = layout_.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
          EXPECT_GT(write(tiff, index++, piece.data(), std::ssize(piece)), 0);
        }
      }
    }
    TIFFClose(tiff);
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    std::filesystem::remove(path);
    return bytes.str();
  }

 private:
  void SetFields(TIFF* tiff) const {
    const auto set = [&](std::uint32_t tag, int value) { TIFFSetField(tiff, tag, value); };
    set(TIFFTAG_IMAGEWIDTH, pixels_.size.width);
    set(TIFFTAG_IMAGELENGTH, pixels_.size.height);
    set(TIFFTAG_BITSPERSAMPLE, layout_.bits);
    set(TIFFTAG_SAMPLESPERPIXEL, samples_);
    set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    set(TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    set(TIFFTAG_PLANARCONFIG, layout_.separate ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    set(layout_.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, 16);
    if (layout_.tiled) set(TIFFTAG_TILEWIDTH, 16);
    const std::uint16_t extra = layout_.alpha;
    if (samples_ == 4) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &extra);
  }

  std::string Piece(int left, int top, int plane) const {
    std::string piece;
    for (int y = top; y < top + 16 && (layout_.tiled || y < pixels_.size.height); ++y) {
      for (int x = left; x < left + piece_width_; ++x) {
        for (int c = plane; c < (layout_.separate ? plane + 1 : samples_); ++c) {
          piece.append(layout_.bits / 8, Sample(x, y, c));
        }
      }
    }
    return piece;
  }

  char Sample(int x, int y, int channel) const {
    if (channel == 3) return static_cast<char>(153);
    const int value = pixels_.at(x % pixels_.size.width, y % pixels_.size.height)[channel];
    return static_cast<char>(layout_.alpha == EXTRASAMPLE_ASSOCALPHA ? value * 3 / 5 : value);
  }

  const Pixels& pixels_;
  TiffLayout layout_;
  int samples_ = layout_.alpha == EXTRASAMPLE_UNSPECIFIED ? 3 : 4;
  int piece_width_ = layout_.tiled ? 16 : pixels_.size.width;
};

std::vector<TiffLayout> AllTiffLayouts() {
  std::vector<TiffLayout> layouts;
  layouts.reserve(24);
  for (int i = 0; i < 24; ++i) layouts.push_back({i % 2 > 0, i / 2 % 2 > 0, 8 << i / 4 % 2, i / 8});
  return layouts;
}

TEST(TiffTest, TilesStripsPlanesDepthsAndAlphaAllGiveThePicture) {
  const Pixels pixels = Noise({45, 37});
  Pixels faded = pixels;
  for (auto& value : faded.rgb) value = value * 3 / 5 + 102;
  for (const TiffLayout& layout : AllTiffLayouts()) {
    const bool opaque = layout.alpha == EXTRASAMPLE_UNSPECIFIED;
    const Pixels decoded = Decode(TiffWriter(pixels, layout).Write()).value();
    EXPECT_LE(MaxDifference(decoded, opaque ? pixels : faded), opaque ? 0 : 1)
        << layout.tiled << layout.separate << ' ' << layout.bits << ' ' << layout.alpha;
  }
}

TEST(TiffTest, GivesAPictureOrACauseSilentlyWhenTagsChange) {
  const Pixels pixels = Noise({21, 19});
  std::mt19937 random(pixels.rgb.size());
  testing::internal::CaptureStderr();
  for (const TiffLayout& layout : AllTiffLayouts()) {
    const std::string bytes = TiffWriter(pixels, layout).Write();
    for (int round = 0; round < 300; ++round) {
      std::string changed = bytes;
      changed[bytes.size() - 1 - random() % 300] = static_cast<char>(random() >> round % 32);
      const auto decoded = Decode(changed, 100'000);
      EXPECT_TRUE(decoded ? decoded->size.area() <= 100'000 : !decoded.error().detail.empty());
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

// Lossless, with transforms that `edit` sets.
std::string WriteAvif(Pixels pixels, auto edit) {
  const avif::ImagePtr image(
      avifImageCreate(pixels.size.width, pixels.size.height, 8, AVIF_PIXEL_FORMAT_YUV444));
  image->matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_IDENTITY;
  avifRGBImage rgb;
  avifRGBImageSetDefaults(&rgb, image.get());
  rgb.format = AVIF_RGB_FORMAT_RGB;
  rgb.pixels = pixels.rgb.data();
  rgb.rowBytes = 3 * rgb.width;
  EXPECT_EQ(avifImageRGBToYUV(image.get(), &rgb), AVIF_RESULT_OK);
  edit(*image);
  const avif::EncoderPtr encoder(avifEncoderCreate());
  encoder->quality = AVIF_QUALITY_LOSSLESS;
  encoder->speed = AVIF_SPEED_FASTEST;
  avifRWData data{};
  EXPECT_EQ(avifEncoderWrite(encoder.get(), image.get(), &data), AVIF_RESULT_OK);
  std::string bytes(data.data, data.data + data.size);
  avifRWDataFree(&data);
  return bytes;
}

Pixels Rearranged(Size size, auto source_of) {
  Pixels pixels(size);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) std::copy_n(source_of(x, y), 3, pixels.at(x, y));
  }
  return pixels;
}

TEST(AvifTest, CropsThenTurnsThenMirrors) {
  const Pixels pixels = Noise({20, 16});
  const std::string bytes = WriteAvif(pixels, [](avifImage& image) {
    const avifCropRect crop{.x = 3, .y = 2, .width = 11, .height = 7};
    avifDiagnostics ignored;
    EXPECT_TRUE(avifCleanApertureBoxFromCropRect(&image.clap, &crop, 20, 16, &ignored));
    image.transformFlags = AVIF_TRANSFORM_CLAP | AVIF_TRANSFORM_IROT | AVIF_TRANSFORM_IMIR;
    image.irot.angle = 1;  // The right edge becomes the top,
    image.imir.axis = 0;   // and then the bottom.
  });
  const Pixels expected =
      Rearranged({7, 11}, [&](int x, int y) { return pixels.at(3 + y, 2 + x); });
  EXPECT_EQ(MaxDifference(Decode(bytes).value(), expected), 0);
}

TEST(AvifTest, EveryTurnAndMirroringEndsUpright) {
  const Pixels pixels = Noise({5, 3});
  Pixels turned = pixels;
  for (std::uint8_t angle = 0; angle < 4; ++angle) {
    for (const int axis : {-1, 0, 1}) {
      const auto [width, height] = turned.size;
      const Pixels expected = Rearranged(turned.size, [&](int x, int y) {
        return turned.at(axis == 1 ? width - 1 - x : x, axis == 0 ? height - 1 - y : y);
      });
      const std::string bytes = WriteAvif(pixels, [&](avifImage& image) {
        image.transformFlags = AVIF_TRANSFORM_IROT | (axis < 0 ? 0 : AVIF_TRANSFORM_IMIR);
        image.irot.angle = angle;
        image.imir.axis = std::max(axis, 0);
      });
      EXPECT_EQ(MaxDifference(Decode(bytes).value(), expected), 0) << +angle << ' ' << axis;
    }
    turned = Rearranged({turned.size.height, turned.size.width},
                        [&](int x, int y) { return turned.at(turned.size.width - 1 - y, x); });
  }
}

TEST(AvifTest, GrayFillsAllThreeChannels) {
  const Pixels pixels = Noise({9, 7});
  const std::string bytes = WriteAvif(pixels, [](avifImage& image) {
    image.yuvFormat = AVIF_PIXEL_FORMAT_YUV400;  // Keeps the plane that held green.
    image.matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_BT601;
  });
  Pixels expected = pixels;
  for (std::size_t i = 0; i < pixels.rgb.size(); ++i) expected.rgb[i] = pixels.rgb[i / 3 * 3 + 1];
  EXPECT_EQ(MaxDifference(Decode(bytes).value(), expected), 0);
}

TEST(AvifTest, AppliesAProfileAsJpegDoes) {
  const std::string jpeg = ReadCase("icc_p3.jpg");
  const std::size_t label = jpeg.find("ICC_PROFILE");
  std::string plain = jpeg;
  plain[label] = '?';
  const std::string bytes = WriteAvif(Decode(plain).value(), [&](avifImage& image) {
    const auto* segment = reinterpret_cast<const std::uint8_t*>(&jpeg[label - 2]);
    const int length = segment[0] * 256 + segment[1];
    EXPECT_EQ(avifImageSetProfileICC(&image, segment + 16, length - 16), AVIF_RESULT_OK);
  });
  EXPECT_GT(MaxDifference(Decode(plain).value(), Decode(jpeg).value()), 8);
  EXPECT_EQ(MaxDifference(Decode(bytes).value(), Decode(jpeg).value()), 0);
}

}  // namespace
}  // namespace joist::image
