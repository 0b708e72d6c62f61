#pragma once

#include <string_view>

#include "joist/image/plane.h"

namespace joist::image {

// What turns stored pixels upright: first the mirrorings, then the transposition.
struct Orientation {
  bool mirror_x = false;
  bool mirror_y = false;
  bool transpose = false;

  // From the value of the EXIF and TIFF tag. Anything but 1 to 8 counts as upright.
  static Orientation FromTag(unsigned value);
  // From an EXIF block, with or without its "Exif" prefix. A broken one counts as upright.
  static Orientation FromExif(std::string_view exif);

  // Converts a stored size to an upright one, or back.
  Size Turn(Size size) const { return transpose ? Size{size.height, size.width} : size; }
  Plane Turn(Plane stored) const;

  bool operator==(const Orientation&) const = default;
};

inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

}  // namespace joist::image
