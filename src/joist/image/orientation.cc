#include "joist/image/orientation.h"

#include <algorithm>

#include "joist/image/bytes.h"
#include "joist/image/kernels.h"

namespace joist::image {

Orientation Orientation::FromTag(unsigned value) {
  if (value < 1 || value > 8) return {};
  return {.mirror_x = value == 2 || value == 3 || value == 7 || value == 8,
          .mirror_y = value == 3 || value == 4 || value == 6 || value == 7,
          .transpose = value >= 5};
}

Orientation Orientation::FromExif(std::string_view exif) {
  constexpr unsigned kOrientationTag = 0x0112;
  constexpr unsigned kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;  // Tag, type, count, value.

  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return {};
  const auto order = exif.starts_with("II") ? std::endian::little : std::endian::big;
  const auto read16 = [&](std::size_t at) -> unsigned {
    return ReadInteger<std::uint16_t>(exif, at, order).value_or(0);
  };
  const auto read32 = [&](std::size_t at) {
    return ReadInteger<std::uint32_t>(exif, at, order).value_or(0);
  };

  const std::size_t directory = read32(4);
  std::size_t entry = directory + 2;
  for (unsigned left = read16(directory); left > 0 && entry < exif.size(); --left) {
    if (read16(entry) == kOrientationTag) {
      return FromTag(read16(entry + 2) == kLongType ? read32(entry + 8) : read16(entry + 8));
    }
    entry += kEntryBytes;
  }
  return {};
}

Plane Orientation::Turn(Plane stored) const {
  const auto [width, height] = stored.size();
  for (int y = 0; mirror_x && y < height; ++y) std::reverse(stored.row(y), stored.row(y) + width);
  for (int y = 0; mirror_y && y < height / 2; ++y) {
    std::swap_ranges(stored.row(y), stored.row(y) + width, stored.row(height - 1 - y));
  }
  if (!transpose) return stored;
  Plane upright({height, width});
  Transpose({stored.row(0), stored.stride()}, stored.size(), {upright.row(0), upright.stride()});
  return upright;
}

}  // namespace joist::image
