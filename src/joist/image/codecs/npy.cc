#include <algorithm>
#include <charconv>

#include "joist/base/format.h"
#include "joist/image/bytes.h"
#include "joist/image/causes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/limits.h"

namespace joist::image {
namespace {

constexpr std::string_view kSignature{"\x93NUMPY\x01\x00", 8};  // With the version, 1.0.
constexpr std::size_t kHeaderBytes = 128;  // NumPy aligns the data to 64 bytes.

std::string HeaderFor(Size size) {
  std::string header = std::string(kSignature) + Little16(kHeaderBytes - kSignature.size() - 2);
  header += Formatted("{{'descr': '|u1', 'fortran_order': False, 'shape': ({}, {}, 3), }}",
                      size.height, size.width);
  header.resize(kHeaderBytes - 1, ' ');
  return header + '\n';
}

int NumberAfter(std::string_view& text, std::string_view lead) {
  text.remove_prefix(std::min(text.size(), std::min(text.find(lead), text.size()) + lead.size()));
  int number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return std::clamp(number, 1, kMaxSide);
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kSignature); }

std::string EncodeNpy(const Pixels& pixels) {
  return HeaderFor(pixels.size).append(Chars(pixels.rgb.data(), pixels.rgb.size()));
}

OrRejection<Pixels> ReadNpy(std::string_view bytes) {
  std::string_view header = bytes.substr(0, kHeaderBytes);
  const int height = NumberAfter(header, "(");
  const Size size{NumberAfter(header, ", "), height};
  if (!bytes.starts_with(HeaderFor(size))) {
    return Reject(kCorruptImage, "the npy header is not that of a uint8 RGB image");
  }
  const std::string_view data = bytes.substr(kHeaderBytes);
  const std::size_t expected = size.area() * 3;
  if (data.size() != expected) {
    return Reject(data.size() < expected ? kTruncated : kCorruptImage,
                  Formatted("the npy data has {} bytes, not {}", data.size(), expected));
  }
  Pixels pixels(size);
  std::copy_n(Unsigned(data), expected, pixels.rgb.begin());
  return pixels;
}

}  // namespace joist::image
