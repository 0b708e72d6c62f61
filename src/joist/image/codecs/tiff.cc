#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/codecs/tiff_file.h"
#include "joist/image/kernels.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

constexpr int kMaxSamples = 8;

int Side(const TiffFile& file, std::uint32_t tag) {
  return static_cast<int>(
      std::min<std::uint32_t>(file.Field<std::uint32_t>(tag), std::numeric_limits<int>::max()));
}

Header HeaderOf(const TiffFile& file, Layout layout) {
  std::uint32_t size = 0;
  void* profile = nullptr;
  TIFFGetField(file.get(), TIFFTAG_ICCPROFILE, &size, &profile);
  return {{Side(file, TIFFTAG_IMAGEWIDTH), Side(file, TIFFTAG_IMAGELENGTH)},
          layout,
          Orientation::FromTag(file.Field<std::uint16_t>(TIFFTAG_ORIENTATION)),
          Chars(profile, size)};
}

// The size of a tile or strip. Tiles may overhang the picture, but not without bound.
Size PieceSize(const TiffFile& file, Size picture) {
  const bool tiled = TIFFIsTiled(file.get()) != 0;
  const std::uint64_t bytes = tiled ? TIFFTileSize64(file.get()) : TIFFStripSize64(file.get());
  if (bytes > kMaxTiffPieceBytes) {
    Refuse(kTooManyPixels, "a TIFF strip or tile is over " + FormatBytes(kMaxTiffPieceBytes));
  }
  if (!tiled) {
    return {picture.width, std::clamp(Side(file, TIFFTAG_ROWSPERSTRIP), 1, picture.height)};
  }
  const Size tile{Side(file, TIFFTAG_TILEWIDTH), Side(file, TIFFTAG_TILELENGTH)};
  constexpr int kMaxOverhang = 2048;
  if (tile.area() == 0 || tile.width > picture.width + kMaxOverhang ||
      tile.height > picture.height + kMaxOverhang) {
    RefuseBroken("TIFF", false, "its tiles measure " + ToString(tile));
  }
  return tile;
}

// Gray, RGB or CMYK in 8 or 16 bits, or a palette with alpha. These are read here, because
// libtiff's conversion to RGBA would come before the profile and mishandles some of them.
struct PlainFormat {
  static std::optional<PlainFormat> Of(const TiffFile& file) {
    const auto field = [&](std::uint32_t tag) -> int { return file.Field<std::uint16_t>(tag); };
    std::uint16_t extra_count = 0;
    const std::uint16_t* extras = nullptr;
    TIFFGetFieldDefaulted(file.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    const int extra = extra_count > 0 ? extras[0] : EXTRASAMPLE_UNSPECIFIED;
    const int photometric = field(TIFFTAG_PHOTOMETRIC);
    const int bits = field(TIFFTAG_BITSPERSAMPLE);
    PlainFormat format{.samples = field(TIFFTAG_SAMPLESPERPIXEL),
                       .sample_bytes = bits / 8,
                       .separate = field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
                       .inverted = photometric == PHOTOMETRIC_MINISWHITE,
                       .alpha = extra != EXTRASAMPLE_UNSPECIFIED,
                       .premultiplied = extra == EXTRASAMPLE_ASSOCALPHA};
    if (photometric == PHOTOMETRIC_MINISBLACK || format.inverted) {
      format.layout = format.alpha ? Layout::kGrayAlpha : Layout::kGray;
      format.colors = 1;
    } else if (photometric == PHOTOMETRIC_RGB) {
      format.layout = format.alpha ? Layout::kRgba : Layout::kRgb;
      format.colors = 3;
    } else if (photometric == PHOTOMETRIC_SEPARATED) {
      format.layout = Layout::kCmyk;
      format.colors = 4;
    } else if (photometric == PHOTOMETRIC_PALETTE && format.alpha && bits == 8) {
      auto& [red, green, blue] = format.palette;
      format.layout = Layout::kRgba;
      format.colors = TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 0 ? 1 : 0;
    }
    const bool plain = format.colors > 0 && (bits == 8 || bits == 16) &&
                       field(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT &&
                       format.samples >= format.used() && format.samples <= kMaxSamples;
    return plain ? std::optional(format) : std::nullopt;
  }

  int used() const { return colors + (alpha ? 1 : 0); }

  // Turns a row of used() bytes a pixel into `layout`, in place.
  void Normalize(std::uint8_t* row, int width) const {
    if (palette[0] != nullptr) return ExpandPalette(row, width);
    const bool inked_alpha = alpha && layout == Layout::kCmyk;
    if (!inverted && !premultiplied && !inked_alpha) return;
    for (int x = 0; x < width; ++x) {
      const std::uint8_t* in = row + x * used();
      const int opacity = alpha ? in[colors] : 255;
      for (int c = 0; c < colors; ++c) {
        int value = in[c];
        if (premultiplied && opacity > 0)
          value = std::min(255, (value * 255 + opacity / 2) / opacity);
        if (inked_alpha) value = MultiplyBytes(value, opacity);  // White is no ink.
        row[x * ChannelCount(layout) + c] = inverted ? 255 - value : value;
      }
    }
  }

  // Goes from the right, because the row grows.
  void ExpandPalette(std::uint8_t* row, int width) const {
    for (int x = width - 1; x >= 0; --x) {
      const int index = row[2 * x];
      row[4 * x + 3] = row[2 * x + 1];
      for (int c = 0; c < 3; ++c) row[4 * x + c] = palette[c][index] >> 8;
    }
  }

  Layout layout = Layout::kRgb;
  std::array<const std::uint16_t*, 3> palette{};  // Red, green and blue, owned by the file.
  int colors = 0;
  int samples = 0;
  int sample_bytes = 0;
  bool separate = false;
  bool inverted = false;
  bool alpha = false;
  bool premultiplied = false;
};

// Copies `count` samples as bytes. The steps are counted in samples.
void CopySamples(const std::uint8_t* in, int sample_bytes, int in_step, int count,
                 std::uint8_t* out, int out_step) {
  for (int i = 0; i < count; ++i, in += in_step * sample_bytes, out += out_step) {
    if (sample_bytes == 1) {
      *out = *in;
    } else {
      std::uint16_t wide;
      std::memcpy(&wide, in, sizeof(wide));
      *out = (wide + 128) / 257;
    }
  }
}

// Reads a plain picture one band at a time: a strip, or a row of tiles.
class BandReader {
 public:
  BandReader(const TiffFile& file, const PlainFormat& format, Size size)
      : file_(file),
        format_(format),
        size_(size),
        piece_(PieceSize(file, size)),
        piece_samples_(format.separate ? 1 : format.samples),
        piece_stride_(std::size_t{1} * piece_.width * piece_samples_ * format.sample_bytes),
        band_stride_(size.width * std::max(format.used(), ChannelCount(format.layout))),
        lease_(LeaseWholePicture((piece_stride_ + band_stride_) * piece_.height)),
        piece_bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(piece_stride_ * piece_.height)),
        band_(std::make_unique_for_overwrite<std::uint8_t[]>(band_stride_ * piece_.height)) {}

  void ReadInto(Canvas& canvas) {
    for (int top = 0; top < size_.height; top += piece_.height) {
      const int rows = std::min(piece_.height, size_.height - top);
      for (int left = 0; left < size_.width; left += piece_.width) {
        for (int channel = 0; channel < format_.used(); ++channel) {
          if (channel == 0 || format_.separate) ReadPiece(left, top, rows, channel);
          CopyChannel(left, rows, channel);
        }
      }
      for (int y = 0; y < rows; ++y) {
        format_.Normalize(&band_[y * band_stride_], size_.width);
        canvas.PutRow(&band_[y * band_stride_]);
      }
    }
  }

 private:
  void ReadPiece(int left, int top, int rows, int plane) {
    TIFF* tiff = file_.get();
    void* out = piece_bytes_.get();
    const auto wanted = static_cast<tmsize_t>(piece_stride_ * rows);
    const tmsize_t read =
        TIFFIsTiled(tiff) != 0
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), out,
                                  static_cast<tmsize_t>(piece_stride_ * piece_.height))
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), out, wanted);
    file_.Check(read >= wanted);
  }

  void CopyChannel(int left, int rows, int channel) {
    const int offset = format_.separate ? 0 : channel * format_.sample_bytes;
    for (int y = 0; y < rows; ++y) {
      CopySamples(&piece_bytes_[y * piece_stride_ + offset], format_.sample_bytes, piece_samples_,
                  std::min(piece_.width, size_.width - left),
                  &band_[y * band_stride_ + left * format_.used() + channel], format_.used());
    }
  }

  const TiffFile& file_;
  PlainFormat format_;
  Size size_;
  Size piece_;
  int piece_samples_;
  std::size_t piece_stride_;
  std::size_t band_stride_;
  ByteLease lease_;
  std::unique_ptr<std::uint8_t[]> piece_bytes_;
  std::unique_ptr<std::uint8_t[]> band_;
};

// Leaves opaque palettes, few bits, YCbCr and Lab to libtiff.
void ReadAsRgba(const TiffFile& file, Size size, Canvas& canvas) {
  static_assert(std::endian::native == std::endian::little, "libtiff packs red in the low byte");
  const int band_rows = std::min(PieceSize(file, size).height, size.height);
  std::array<char, 1024> reason{};
  TIFFRGBAImage image{};
  if (TIFFRGBAImageBegin(&image, file.get(), /*stop_on_error=*/1, reason.data()) == 0) {
    RefuseBroken("TIFF", false, reason.data());
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> owner(&image, TIFFRGBAImageEnd);
  image.orientation = image.req_orientation = ORIENTATION_TOPLEFT;  // The canvas turns it.

  const std::size_t width = size.width;
  const ByteLease lease = LeaseWholePicture(width * band_rows * 4);
  const auto band = std::make_unique_for_overwrite<std::uint32_t[]>(width * band_rows);
  for (int top = 0; top < size.height; top += band_rows) {
    const int rows = std::min(band_rows, size.height - top);
    image.row_offset = top;
    file.Check(TIFFRGBAImageGet(&image, band.get(), width, rows) != 0);
    for (int y = 0; y < rows; ++y) canvas.PutRow(reinterpret_cast<std::uint8_t*>(&band[y * width]));
  }
}

}  // namespace

bool IsTiff(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  constexpr std::array kSignatures = {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::ranges::contains(kSignatures, bytes.substr(0, 4));
}

void DecodeTiff(std::string_view bytes, Canvas& canvas) {
  const TiffFile file(bytes);
  const auto format = PlainFormat::Of(file);
  const Header header = HeaderOf(file, format ? format->layout : Layout::kRgba);
  canvas.Open(header);
  if (format) {
    BandReader(file, *format, header.size).ReadInto(canvas);
  } else {
    ReadAsRgba(file, header.size, canvas);
  }
}

}  // namespace joist::image
