#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "joist/image/pixels.h"

namespace joist::image {

// The kernels work on this many bytes at a time, and on the padding of a last, partial step.
inline constexpr int kBlock = 32;

constexpr int DivideUp(int value, int divisor) { return (value + divisor - 1) / divisor; }
constexpr int RoundUp(int value, int step) { return DivideUp(value, step) * step; }

// A grid of bytes, not initialised. Both sides are padded to whole blocks, and one more row
// follows, so a kernel may start anywhere in it and overshoot.
class Plane {
 public:
  Plane() = default;
  explicit Plane(Size size)
      : size_(size),
        stride_(RoundUp(size.width, kBlock)),
        blocks_(std::make_unique_for_overwrite<Block[]>(
            stride_ / kBlock * (RoundUp(size.height, kBlock) + 1) + 1)) {}

  Size size() const { return size_; }
  std::ptrdiff_t stride() const { return stride_; }
  std::uint8_t* row(int y) { return reinterpret_cast<std::uint8_t*>(blocks_.get()) + y * stride_; }
  const std::uint8_t* row(int y) const { return const_cast<Plane*>(this)->row(y); }

 private:
  struct alignas(kBlock) Block {
    std::array<std::uint8_t, kBlock> bytes;
  };

  Size size_;
  std::ptrdiff_t stride_ = 0;
  std::unique_ptr<Block[]> blocks_;
};

// Y, Cb and Cr as JPEG defines them. The last two have half the width and height, rounded up.
using Ycc420 = std::array<Plane, 3>;

}  // namespace joist::image
