#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace joist::image {

struct Size {
  int width = 0;
  int height = 0;

  std::int64_t area() const { return std::int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

// An upright sRGB picture: rows from the top with no gaps between them, three bytes a pixel.
struct Pixels {
  Pixels() = default;
  explicit Pixels(Size size, std::uint8_t gray = 0) : size(size), rgb(size.area() * 3, gray) {}

  // The red, green and blue bytes of one pixel.
  std::uint8_t* at(int x, int y) { return &rgb[Offset(x, y)]; }
  const std::uint8_t* at(int x, int y) const { return &rgb[Offset(x, y)]; }

  bool operator==(const Pixels&) const = default;

  Size size;
  std::vector<std::uint8_t> rgb;

 private:
  std::size_t Offset(int x, int y) const { return (std::size_t{1} * y * size.width + x) * 3; }
};

}  // namespace joist::image
