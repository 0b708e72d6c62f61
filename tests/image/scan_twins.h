#pragma once

// Decodes a JPEG with Joist's readers of scans, or with libjpeg's.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "joist/image/bytes.h"
#include "joist/image/codecs/huffman_scan.h"
#include "joist/image/codecs/progressive_scans.h"

// jerror.h needs jpeglib.h before it.
#include <jerror.h>

namespace joist::image {

struct Scanned {
  bool operator==(const Scanned&) const = default;

  std::vector<std::uint8_t> pixels;
  std::vector<int> warnings;
  bool handed_back = false;
};

// Calls `read(info, scanned)` once decompression has started. It gives false to give up.
std::optional<Scanned> ScanWith(std::string_view file, const auto& read) {
  constexpr std::int64_t kMostPixels = 1 << 15;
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
    if (std::int64_t{info.image_width} * info.image_height > kMostPixels) return std::nullopt;
    info.buffered_image = jpeg_has_multiple_scans(&info);
    info.do_block_smoothing = FALSE;
    jpeg_start_decompress(&info);
    return read(info, scanned) ? std::optional(scanned) : std::nullopt;
  } catch (const Failure&) {
    return std::nullopt;
  }
}

inline void ReadRows(jpeg_decompress_struct& info, Scanned& scanned) {
  const std::size_t stride = std::size_t{info.output_width} * info.output_components;
  scanned.pixels.resize(stride * info.output_height);
  while (info.output_scanline < info.output_height) {
    JSAMPROW row = &scanned.pixels[stride * info.output_scanline];
    jpeg_read_scanlines(&info, &row, 1);
  }
}

// Nullopt if libjpeg fails, the picture is large, or it is no baseline one.
inline std::optional<Scanned> Scan(bool own_reader, std::string_view file) {
  return ScanWith(file, [&](jpeg_decompress_struct& info, Scanned& scanned) {
    if (!HuffmanScan::Suits(info)) return false;
    const auto scan = own_reader ? std::make_unique<HuffmanScan>(info) : nullptr;
    ReadRows(info, scanned);
    scanned.handed_back = scan && scan->handed_back();
    return true;
  });
}

// The same for a progressive one. Nullopt also if libjpeg makes data up, or Joist's reader gives
// up.
inline std::optional<Scanned> ScanProgressive(bool own_reader, std::string_view file) {
  return ScanWith(file, [&](jpeg_decompress_struct& info, Scanned& scanned) {
    if (!ProgressiveScans::Suits(info)) return false;
    ProgressiveScans scans(info);
    for (int event = JPEG_REACHED_SOS; event != JPEG_REACHED_EOI;
         event = jpeg_consume_input(&info)) {
      if (event == JPEG_SUSPENDED) return false;
      if (event == JPEG_REACHED_SOS && own_reader) scans.Begin();
    }
    for (const int code : std::exchange(scanned.warnings, {})) {
      if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE)
        return false;
    }
    jpeg_start_output(&info, info.input_scan_number);
    ReadRows(info, scanned);
    return true;
  });
}

}  // namespace joist::image
