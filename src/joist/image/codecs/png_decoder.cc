#include <png.h>

#include <algorithm>
#include <deque>
#include <new>
#include <vector>

#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/codecs/png_chunks.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

// Pictures up to this size are inflated at once. Larger ones stream through libpng's zlib.
constexpr std::size_t kMaxInflatedBytes = 40 * kMiB;

// Reads one file, by showing libpng a file put together from pieces of it.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes) : chunks_(PngChunks::Of(bytes)) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail, [](png_structp, auto) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, Read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);     // The canvas judges the size.
    png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);  // PngChunks checked them.
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  void Decode(Canvas& canvas) {
    pieces_.emplace_back(chunks_.preamble);
    QueueChunkStart("IDAT", 0);
    png_read_info(png_, info_);
    const Size size{static_cast<int>(png_get_image_width(png_, info_)),
                    static_cast<int>(png_get_image_height(png_, info_))};
    const Layout layout = OutputLayout();
    canvas.Open({size, layout, Orientation::FromExif(chunks_.Exif()), chunks_.Profile()});

    const int passes = png_set_interlace_handling(png_);
    if (passes > 1) lease_ = LeaseWholePicture(size.area() * ChannelCount(layout));
    if (passes > 1 || !QueueInflated(size.height)) QueuePixelChunk({}, chunks_.deflated);
    QueueNextChunk("IEND", 0);
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_read_update_info(png_, info_);
    ReadRows(size.height, passes, canvas);
  }

 private:
  [[noreturn]] static void Fail(png_structp png, png_const_charp message) {
    const auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    const bool starved = std::string_view(message) == "Not enough image data";
    RefuseBroken("PNG", starved || self.chunks_.cut_short, message);
  }

  static void Read(png_structp png, png_bytep out, std::size_t count) {
    auto& pieces = static_cast<PngDecoder*>(png_get_io_ptr(png))->pieces_;
    while (count > 0) {
      if (pieces.empty()) png_error(png, "a chunk is incomplete");
      const std::size_t copied = pieces.front().copy(reinterpret_cast<char*>(out), count);
      pieces.front().remove_prefix(copied);
      if (pieces.front().empty()) pieces.pop_front();
      out += copied;
      count -= copied;
    }
  }

  void QueueCopy(std::string bytes) {
    pieces_.emplace_back(copies_.emplace_back(std::move(bytes)));
  }

  void QueueChunkStart(std::string_view type, std::uint32_t length) {
    QueueCopy(IntegerBytes(length, std::endian::big).append(type));
  }

  void QueueNextChunk(std::string_view type, std::uint32_t length) {
    QueueCopy(Little32(0));  // The checksum of the chunk before.
    QueueChunkStart(type, length);
  }

  void QueuePixelChunk(std::string prefix, std::string_view contents) {
    QueueNextChunk("IDAT", prefix.size() + contents.size());
    QueueCopy(std::move(prefix));
    pieces_.push_back(contents);
  }

  // Most of libpng's time goes to zlib, which libdeflate outruns severalfold. So libdeflate
  // inflates the pixels, and libpng gets them as uncompressed deflate blocks, which zlib only
  // copies. Gives false for large or faulty data, which is left to libpng.
  bool QueueInflated(int height) {
    const std::size_t size = (png_get_rowbytes(png_, info_) + 1) * height;
    if (size > kMaxInflatedBytes) return false;
    lease_ = LeaseWholePicture(size);
    inflated_ = std::make_unique_for_overwrite<char[]>(size);
    if (Inflate(chunks_.deflated, inflated_.get(), size) != size) return false;

    QueuePixelChunk({}, "\x78\x01");
    constexpr std::size_t kMaxBlock = 0xFFFF;
    for (std::size_t start = 0; start < size; start += kMaxBlock) {
      const std::size_t length = std::min(kMaxBlock, size - start);
      const char is_last = start + length == size ? 1 : 0;
      QueuePixelChunk(is_last + Little16(length) + Little16(~length), {&inflated_[start], length});
    }
    QueuePixelChunk({}, std::string_view(chunks_.deflated).substr(chunks_.deflated.size() - 4));
    return true;
  }

  Layout OutputLayout() const {
    const int type = png_get_color_type(png_, info_);
    const bool alpha =
        (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    if ((type & PNG_COLOR_MASK_COLOR) != 0) return alpha ? Layout::kRgba : Layout::kRgb;
    return alpha ? Layout::kGrayAlpha : Layout::kGray;
  }

  // Interlaced rows are whole only in the last pass, so all of them must be kept.
  void ReadRows(int height, int passes, Canvas& canvas) {
    const std::size_t row_bytes = png_get_rowbytes(png_, info_);
    const std::size_t stride = passes > 1 ? row_bytes : 0;
    const auto rows = std::make_unique_for_overwrite<png_byte[]>(stride * height + row_bytes);
    for (int pass = 1; pass <= passes; ++pass) {
      for (int y = 0; y < height; ++y) {
        png_read_row(png_, &rows[y * stride], nullptr);
        if (pass == passes) canvas.PutRow(&rows[y * stride]);
      }
    }
  }

  ByteLease lease_;
  const PngChunks chunks_;
  std::unique_ptr<char[]> inflated_;
  std::deque<std::string> copies_;
  std::deque<std::string_view> pieces_;  // What libpng has yet to read.
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

bool IsPng(std::string_view bytes) { return bytes.starts_with(kPngSignature); }

void DecodePng(std::string_view bytes, Canvas& canvas) { PngDecoder(bytes).Decode(canvas); }

}  // namespace joist::image
