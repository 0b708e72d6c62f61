#include "joist/image/codecs/progressive_scans.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <optional>
#include <vector>

#include "joist/image/bytes.h"
#include "tests/image/any_jpeg.h"

// jerror.h needs jpeglib.h before it.
#include <jerror.h>

namespace joist::image {
namespace {

// Nullopt if libjpeg fails or makes data up, or Joist's reader gives up.
std::optional<std::vector<std::uint8_t>> Decode(bool own_reader, const std::string& file) {
  struct Failure {};
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr) { throw Failure(); };
  errors.emit_message = [](j_common_ptr info, int) {
    const int code = info->err->msg_code;
    if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE)
      throw Failure();
  };
  jpeg_create_decompress(&info);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &info, jpeg_destroy_decompress);
  try {
    jpeg_mem_src(&info, Unsigned(file), file.size());
    jpeg_read_header(&info, TRUE);
    info.buffered_image = TRUE;
    info.do_block_smoothing = FALSE;
    jpeg_start_decompress(&info);
    ProgressiveScans scans(info);
    for (int event = JPEG_REACHED_SOS; event != JPEG_REACHED_EOI;
         event = jpeg_consume_input(&info)) {
      if (event == JPEG_SUSPENDED) return std::nullopt;
      if (event == JPEG_REACHED_SOS && own_reader) scans.Begin();
    }
    jpeg_start_output(&info, info.input_scan_number);
    const std::size_t stride = std::size_t{info.output_width} * info.output_components;
    std::vector<std::uint8_t> pixels(stride * info.output_height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &pixels[stride * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
    return pixels;
  } catch (const Failure&) {
    return std::nullopt;
  }
}

RC_GTEST_PROP(ProgressiveScansTest, ReadsASoundFileAloneAndAsLibjpegDoes, ()) {
  const std::string file = AnyJpeg(/*progressive=*/true);
  RC_ASSERT(Decode(/*own_reader=*/true, file).value() ==
            Decode(/*own_reader=*/false, file).value());
}

RC_GTEST_PROP(ProgressiveScansTest, WhatItReadsOfADamagedFileIsWhatLibjpegDoes, ()) {
  const std::string sound = AnyJpeg(/*progressive=*/true);
  for (int trial = 0; trial < 10; ++trial) {
    const std::string file = Damaged(sound, sound.find("\xFF\xDA"));
    const auto own = Decode(/*own_reader=*/true, file);
    if (own) RC_ASSERT(own == Decode(/*own_reader=*/false, file));
  }
}

}  // namespace
}  // namespace joist::image
