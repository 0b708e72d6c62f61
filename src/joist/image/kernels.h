#pragma once

// The inner loops, in SIMD chosen at run time. Results are the same on every processor.
// Each reads and writes up to a whole block past the width it is given, which a Plane allows.

#include <cstddef>
#include <cstdint>
#include <span>

#include "joist/image/pixels.h"

namespace joist::image {

struct Rows {
  std::uint8_t* data;
  std::ptrdiff_t stride;
};

inline constexpr int kWeightBits = 14;

// One output sample as a weighted sum of neighbouring input samples.
struct Window {
  int first;
  int count;
  const std::int16_t* weights;  // They add up to 1 << kWeightBits. A zero follows an odd count.

  int end() const { return first + count; }
};

// Writes one row of `width` bytes for each window. `in` starts at input row `in_first`.
void SumRows(std::span<const Window> windows, Rows in, int in_first, int width, Rows out);

// Makes the columns of `in`, which has `size`, the rows of `out`.
void Transpose(Rows in, Size size, Rows out);

// These write `width` RGB pixels.
void InterleaveRgb(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue,
                   int width, std::uint8_t* rgb);
void YccToRgb(const std::uint8_t* luma, const std::uint8_t* cb, const std::uint8_t* cr, int width,
              std::uint8_t* rgb);
// Unlike the others, this one stays within `width`.
void FlattenOnWhite(const std::uint8_t* rgba, int width, std::uint8_t* rgb);

// a * b / 255, rounded.
constexpr std::uint8_t MultiplyBytes(int a, int b) { return (a * b + 127) / 255; }
constexpr std::uint8_t OnWhite(int value, int alpha) {
  return 255 - MultiplyBytes(255 - value, alpha);
}

}  // namespace joist::image
