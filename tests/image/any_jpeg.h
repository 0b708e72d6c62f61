#pragma once

// Random JPEG files, for RapidCheck's properties.

#include <rapidcheck.h>

#include <string>

#include "joist/image/bytes.h"
#include "joist/image/codecs/jpeg_scan.h"
#include "tests/image/pictures.h"

namespace joist::image {

inline int Between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

// A picture with flat and noisy parts, with settings drawn at random.
inline std::string AnyJpeg(bool progressive = false) {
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
  if (progressive) jpeg_simple_progression(&info);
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

// With bytes changed, added or lost somewhere after the header of a scan, which starts at `header`.
inline std::string Damaged(std::string file, std::size_t header) {
  const int data = static_cast<int>(header) + 2 + file[header + 3];
  const int at = Between(data, static_cast<int>(file.size()) - 3);
  const auto byte = static_cast<char>(*rc::gen::element(0xFF, 0, Between(0, 255)));
  const int damage = Between(0, 3);
  if (damage == 0) file[at] = byte;
  if (damage == 1) file.insert(at, Between(1, 40), byte);
  if (damage == 2) file.erase(at, Between(1, 40));
  if (damage == 3) file = file.substr(0, at) + "\xFF\xD9";
  return file;
}

}  // namespace joist::image
