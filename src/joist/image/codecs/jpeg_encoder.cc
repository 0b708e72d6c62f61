#include <algorithm>
#include <array>
#include <cstdio>

// jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>

#include "joist/base/error.h"
#include "joist/image/codecs/codecs.h"

namespace joist::image {
namespace {

// Writes one baseline 4:2:0 file.
class JpegEncoder {
 public:
  JpegEncoder(Size size, J_COLOR_SPACE input, int quality) {
    info_.client_data = this;
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = Fail;
    errors_.emit_message = [](j_common_ptr, int) {};
    jpeg_create_compress(&info_);
    destination_.init_destination = destination_.term_destination = [](j_compress_ptr) {};
    destination_.empty_output_buffer = [](j_compress_ptr info) -> boolean {
      static_cast<JpegEncoder*>(info->client_data)->Grow();
      return TRUE;
    };
    info_.dest = &destination_;
    info_.image_width = size.width;
    info_.image_height = size.height;
    info_.input_components = 3;
    info_.in_color_space = input;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, quality, /*force_baseline=*/TRUE);
    info_.raw_data_in = input == JCS_YCbCr;
    Grow();
  }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;
  ~JpegEncoder() { jpeg_destroy_compress(&info_); }

  std::string Write(const Pixels& pixels) {
    jpeg_start_compress(&info_, TRUE);
    for (int y = 0; y < pixels.size.height; ++y) {
      auto* row = const_cast<JSAMPROW>(pixels.at(0, y));
      jpeg_write_scanlines(&info_, &row, 1);
    }
    return Finish();
  }

  std::string Write(Ycc420& planes) {
    jpeg_start_compress(&info_, TRUE);
    std::array<std::array<JSAMPROW, 2 * DCTSIZE>, 3> rows;
    std::array<JSAMPARRAY, 3> batch = {rows[0].data(), rows[1].data(), rows[2].data()};
    for (int step = 0; info_.next_scanline < info_.image_height; ++step) {
      for (int plane = 0; plane < 3; ++plane) {
        const int count = plane == 0 ? 2 * DCTSIZE : DCTSIZE;
        for (int i = 0; i < count; ++i) rows[plane][i] = PaddedRow(planes[plane], step * count + i);
      }
      jpeg_write_raw_data(&info_, batch.data(), 2 * DCTSIZE);
    }
    return Finish();
  }

 private:
  [[noreturn]] static void Fail(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    info->err->format_message(info, message.data());
    throw Error("cannot encode a JPEG image", {.cause = message.data()});
  }

  // Raw input must fill whole blocks. Repeating the edge costs the fewest bits.
  static JSAMPROW PaddedRow(Plane& plane, int y) {
    const auto [width, height] = plane.size();
    JSAMPROW row = plane.row(std::min(y, height - 1));
    std::fill(row + width, row + RoundUp(width, DCTSIZE), row[width - 1]);
    return row;
  }

  void Grow() {
    const std::size_t used = bytes_.size();
    const std::size_t more = 1024 + used + std::size_t{info_.image_width} * info_.image_height / 2;
    bytes_.resize(used + more);
    destination_.next_output_byte = reinterpret_cast<JOCTET*>(bytes_.data()) + used;
    destination_.free_in_buffer = more;
  }

  // Copies, so that the result holds no spare capacity while it waits in a queue.
  std::string Finish() {
    jpeg_finish_compress(&info_);
    return bytes_.substr(0, bytes_.size() - destination_.free_in_buffer);
  }

  jpeg_compress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  std::string bytes_;
};

}  // namespace

std::string EncodeJpeg(const Pixels& pixels, int quality) {
  return JpegEncoder(pixels.size, JCS_RGB, quality).Write(pixels);
}

std::string EncodeJpeg(Ycc420 planes, int quality) {
  return JpegEncoder(planes[0].size(), JCS_YCbCr, quality).Write(planes);
}

}  // namespace joist::image
