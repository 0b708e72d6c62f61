#include <png.h>
#include <zlib.h>

#include <new>

#include "joist/base/error.h"
#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"

namespace joist::image {
namespace {

struct PngWriter {
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  [[noreturn]] static void Fail(png_structp, png_const_charp message) {
    throw Error("cannot encode a PNG image", {.cause = message});
  }

  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, Fail, [](png_structp, auto) {});
  png_infop info = png_create_info_struct(png);
};

void Append(png_structp png, png_bytep data, std::size_t size) {
  *static_cast<std::string*>(png_get_io_ptr(png)) += Chars(data, size);
}

}  // namespace

std::string EncodePng(const Pixels& pixels) {
  const PngWriter writer;
  if (writer.info == nullptr) throw std::bad_alloc();
  std::string bytes;
  png_set_write_fn(writer.png, &bytes, Append, [](png_structp) {});
  png_set_IHDR(writer.png, writer.info, pixels.size.width, pixels.size.height, 8,
               PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  // In photos, trying every filter and searching for matches take most of the time and gain little.
  png_set_filter(writer.png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_PAETH);
  png_set_compression_strategy(writer.png, Z_RLE);
  png_write_info(writer.png, writer.info);
  for (int y = 0; y < pixels.size.height; ++y) png_write_row(writer.png, pixels.at(0, y));
  png_write_end(writer.png, nullptr);
  return bytes;
}

}  // namespace joist::image
