#pragma once

// Decodes a JPEG with Joist's reader of scans, or with libjpeg's.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "joist/image/bytes.h"
#include "joist/image/codecs/huffman_scan.h"

// jerror.h needs jpeglib.h before it.
#include <jerror.h>

namespace joist::image {

struct Scanned {
  std::vector<std::uint8_t> pixels;
  std::vector<int> warnings;
  bool handed_back = false;
};

// Nullopt if libjpeg fails, the picture is too large, or its scan is not one that Joist reads.
inline std::optional<Scanned> Scan(bool own_reader, std::string_view file,
                                   std::int64_t max_pixels = 1 << 20) {
  struct Failure {};
  Scanned scanned;
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  info.client_data = &scanned;
  errors.error_exit = [](j_common_ptr) { throw Failure(); };
  errors.emit_message = [](j_common_ptr info, int level) {
    // libjpeg reads ahead, so it may meet the end of the file although no pixel needs more.
    if (level >= 0 || info->err->msg_code == JWRN_JPEG_EOF) return;
    static_cast<Scanned*>(info->client_data)->warnings.push_back(info->err->msg_code);
  };
  jpeg_create_decompress(&info);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &info, jpeg_destroy_decompress);
  try {
    jpeg_mem_src(&info, Unsigned(file), file.size());
    jpeg_read_header(&info, TRUE);
    if (std::int64_t{info.image_width} * info.image_height > max_pixels) return std::nullopt;
    info.buffered_image = jpeg_has_multiple_scans(&info);
    jpeg_start_decompress(&info);
    if (!HuffmanScan::Suits(info)) return std::nullopt;
    const auto scan = own_reader ? std::make_unique<HuffmanScan>(info) : nullptr;
    const std::size_t stride = std::size_t{info.output_width} * info.output_components;
    scanned.pixels.resize(stride * info.output_height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &scanned.pixels[stride * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
    scanned.handed_back = scan && scan->handed_back();
  } catch (const Failure&) {
    return std::nullopt;
  }
  return scanned;
}

}  // namespace joist::image
