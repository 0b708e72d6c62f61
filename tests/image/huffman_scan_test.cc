#include "joist/image/codecs/huffman_scan.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <optional>
#include <vector>

#include "joist/image/bytes.h"
#include "tests/image/pictures.h"

namespace joist::image {
namespace {

int Between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

// A picture with flat and noisy parts, with settings drawn at random.
std::string AnyJpeg() {
  const Size size{Between(1, 200), Between(1, 120)};
  Pixels pixels = Noise(size, Between(0, 1000));
  std::fill_n(pixels.rgb.begin(), pixels.rgb.size() * Between(0, 3) / 3, 90);
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&info, &bytes, &length);
  info.image_width = size.width;
  info.image_height = size.height;
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_colorspace(&info, *rc::gen::element(JCS_YCbCr, JCS_YCbCr, JCS_RGB, JCS_GRAYSCALE));
  jpeg_set_quality(&info, *rc::gen::element(5, 50, 90, 100), TRUE);
  info.comp_info[0].h_samp_factor = *rc::gen::element(1, 2, 4);
  info.comp_info[0].v_samp_factor = Between(1, 2);
  info.optimize_coding = Between(0, 1);
  info.restart_interval = *rc::gen::element(0, 0, 1, 7, 100);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < size.height; ++y) {
    JSAMPROW row = pixels.at(0, y);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(Chars(bytes, length));
  std::free(bytes);
  return file;
}

struct Decoded {
  std::vector<std::uint8_t> pixels;
  std::vector<int> complaints;
  bool handed_back = false;
};

Decoded DecodeWith(bool own_scan, const std::string& file) {
  Decoded decoded;
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  info.client_data = &decoded;
  errors.emit_message = [](j_common_ptr info, int level) {
    auto& complaints = static_cast<Decoded*>(info->client_data)->complaints;
    if (level < 0) complaints.push_back(info->err->msg_code);
  };
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, Unsigned(file), file.size());
  jpeg_read_header(&info, TRUE);
  jpeg_start_decompress(&info);
  std::optional<HuffmanScan> scan;
  RC_ASSERT(HuffmanScan::Suits(info));
  if (own_scan) scan.emplace(info);
  const std::size_t stride = std::size_t{info.output_width} * info.output_components;
  decoded.pixels.resize(stride * info.output_height);
  while (info.output_scanline < info.output_height) {
    JSAMPROW row = &decoded.pixels[stride * info.output_scanline];
    jpeg_read_scanlines(&info, &row, 1);
  }
  decoded.handed_back = scan && scan->handed_back();
  scan.reset();
  jpeg_destroy_decompress(&info);
  return decoded;
}

RC_GTEST_PROP(HuffmanScanTest, ReadsASoundFileAloneAndAsLibjpegDoes, ()) {
  const std::string file = AnyJpeg();
  const Decoded own = DecodeWith(true, file);
  RC_ASSERT(!own.handed_back);
  RC_ASSERT(own.pixels == DecodeWith(false, file).pixels);
}

RC_GTEST_PROP(HuffmanScanTest, DamagedDataGivesLibjpegsPixelsAndWarnings, ()) {
  const std::string sound = AnyJpeg();
  const std::size_t header = sound.rfind("\xFF\xDA");
  const int data = static_cast<int>(header) + 2 + sound[header + 3];
  for (int trial = 0; trial < 10; ++trial) {
    std::string file = sound;
    const int at = Between(data, static_cast<int>(file.size()) - 3);
    const auto byte = static_cast<char>(*rc::gen::element(0xFF, 0, Between(0, 255)));
    const int damage = Between(0, 3);
    if (damage == 0) file[at] = byte;
    if (damage == 1) file.insert(at, Between(1, 40), byte);
    if (damage == 2) file.erase(at, Between(1, 40));
    if (damage == 3) file = file.substr(0, at) + "\xFF\xD9";

    const Decoded own = DecodeWith(true, file);
    const Decoded theirs = DecodeWith(false, file);

    RC_ASSERT(own.pixels == theirs.pixels);
    // libjpeg reads ahead, so it may meet the end of the file although no pixel needs more.
    if (own.handed_back) RC_ASSERT(own.complaints == theirs.complaints);
  }
}

}  // namespace
}  // namespace joist::image
